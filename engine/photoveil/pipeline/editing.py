"""Ask each action's protection for its edits to one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from photoveil.action_table import ACTIONS
from photoveil.progress import Progress, at_stage, within
from photoveil.protections.contract import Change, Scene, protection_of
from photoveil.render.edits import Edit


def changes_in(
    scene: Scene, known: Mapping[int, Change] | None = None, progress: Progress = lambda stage, share: None
) -> list[Change]:
    """One for each of the scene's targets. Those that are `known`, by index, are not worked out again."""
    changes, targets = dict(known or {}), scene.everyone
    new, done = [index for index in range(len(targets)) if index not in changes], 0
    for action in dict.fromkeys(targets[index].action for index in new):
        rows = [index for index in new if targets[index].action == action]
        tick = at_stage(within(progress, done / len(new), (done := done + len(rows)) / len(new)), ACTIONS[action].stage)
        made = protection_of(action).changes(replace(scene, progress=tick), [targets[index] for index in rows])
        changes.update(zip(rows, made, strict=True))
    return [changes[index] for index in range(len(targets))]


def in_order(scene: Scene, changes: Sequence[Change]) -> list[Edit]:
    pairs = sorted(zip(scene.everyone, changes, strict=True), key=lambda pair: scene.layer_of(pair[0]))
    return [edit for _, change in pairs for edit in change.edits]
