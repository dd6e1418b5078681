"""A watched file's states, and what the user and the folder's settings can do to each.

`arrivals` gives a file its state when it is new or has changed, and `delivery` when its job has ended.
"""

from dataclasses import dataclass
from typing import Literal

State = Literal[
    "done",
    "partial",
    "review",
    "failed",
    "unprotected",
    "existing",
    "restored",
    "dismissed",
    "left_out",
    "other",
    "due",
    "again",
]
Event = Literal["accept", "reject", "retry", "protect_all", "redirect"]
"""`protect_all` is adding a folder with its existing photos. `redirect` is a change of where its results go,
for a file that has one."""


@dataclass(frozen=True)
class Row:
    words: str | None
    """None for a state that the user never sees."""
    then: dict[Event, State]


TABLE: dict[State, Row] = {
    "done": Row("done", {"retry": "again", "protect_all": "due", "redirect": "due"}),
    "partial": Row(
        "not fully protected", {"accept": "done", "reject": "dismissed", "retry": "again", "redirect": "due"}
    ),
    "review": Row(
        "waiting for your look", {"accept": "done", "reject": "dismissed", "retry": "again", "redirect": "due"}
    ),
    "failed": Row("failed", {"accept": "dismissed", "retry": "again"}),
    "unprotected": Row("not protected", {"accept": "dismissed", "retry": "again", "redirect": "due"}),
    "existing": Row("there before, left alone", {"retry": "again", "protect_all": "due"}),
    "restored": Row("restored", {"retry": "again", "protect_all": "due"}),
    "dismissed": Row("dismissed", {"retry": "again", "redirect": "due"}),
    "left_out": Row("left out of a Live Photo", {"retry": "again", "protect_all": "due", "redirect": "due"}),
    "other": Row(None, {"retry": "again"}),  # no photo or video
    "due": Row(None, {"retry": "again", "redirect": "due"}),  # to be protected unless it meets the options
    "again": Row(None, {"retry": "again"}),  # to be protected whatever is known of it
}


def allowing(event: Event) -> tuple[State, ...]:
    return tuple(state for state, row in TABLE.items() if event in row.then)


WAITING = allowing("reject")
NEEDS_ATTENTION = allowing("accept")
UNSETTLED: tuple[State, ...] = ("failed", "due", "again")
"""These are looked at anew. The others hold for as long as the file's content does, under any name."""
