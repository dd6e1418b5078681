"""What a face gets whose cloak or replacement fell short."""

from dataclasses import replace

from photoveil.find.plan import Target
from photoveil.protections.contract import Scene

MAIN_SUBJECT = 0.07
"""A face that is this wide, as a share of the frame's longer side, is what the photo is of."""
IN_A_GROUP, AS_THE_OTHERS = 0.035, 0.7
"""So is one from this share, in a group whose largest face it comes this near to."""


def _is_main_subject(scene: Scene, target: Target) -> bool:
    widths = [each.width for each in scene.everyone]
    posing = len(widths) > 1 and target.width >= AS_THE_OTHERS * max(widths)
    return target.width >= (IN_A_GROUP if posing else MAIN_SUBJECT) * max(scene.shape)


def fallback(scene: Scene, target: Target) -> Target | None:
    """None where it keeps what it has, and the user is asked."""
    asked = scene.options.fallback
    if asked == "none" or (asked == "auto" and _is_main_subject(scene, target)):
        return None
    return replace(target, action="soften" if asked == "auto" else asked)
