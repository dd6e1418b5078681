"""What can be done with a face. Options, flags, the page and the extension all take their list from here.

Each row's work is in the module of its name under `photoveil.protections`. Importing this loads none of them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Action:
    name: str
    rank: int
    """A higher one hides more. It wins over a lower one, and is painted over it."""
    label: str
    done: str
    """As in "2 faces found: 2 cloaked"."""
    stage: str
    """What progress calls the work."""
    hint: str
    in_video: bool = True
    """False for one that is worked out for a single picture, and does not hold from frame to frame."""


_ROWS = (
    Action("cloak", 10, "Cloak", "cloaked", "cloaking faces", "A faint change that misleads face search.", False),
    Action("anonymize", 20, "Replace", "replaced", "replacing faces", "Draws a natural face that is nobody's.", False),
    Action("soften", 30, "Soften", "softened", "softening faces", "Takes the detail away, as if out of focus."),
    Action("cover", 40, "Cover", "covered", "covering faces", "Paints over the whole head."),
    Action("keep", 0, "Keep", "kept", "keeping faces", "Leaves the face as it is, and recognisable."),
)
ACTIONS = {action.name: action for action in _ROWS}
