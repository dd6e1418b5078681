import base64
import re

import numpy as np

from tests import photos
from tests.browser.page.test_try import PORTRAIT, pixels

STRENGTHS = ["light", "balanced", "strong"]


def test_the_first_run_shows_the_users_face_at_each_strength_and_saves_the_choice(visit, daemon):
    page = visit.page
    visit.sees_step("Choose your strength", done=False)
    visit.gives("Choose a photo", "temple.jpg", photos.saved(photos.landscape().reduce(4)))
    visit.sees("No face was found in temple.jpg")
    assert daemon.api("DELETE", "/jobs").json() == {"deleted": 1}

    visit.gives("Another photo", "me.jpg", photos.saved(PORTRAIT))
    page.get_by_role("img", name="The face at Strong").wait_for(timeout=240_000)
    visit.check_accessible()

    def portrait(name):
        canvas = page.get_by_role("region", name=name).get_by_role("img")
        assert canvas.bounding_box()["width"] > 200
        return pixels(base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").split(",")[1]))

    original, jobs = portrait("Original"), daemon.api("GET", "/jobs").json()["jobs"][::-1]
    assert [job["options"]["strength"] for job in jobs] == STRENGTHS
    for strength, job in zip(STRENGTHS, jobs, strict=True):
        (face,), column = job["faces"], page.get_by_role("region", name=strength)
        assert (np.abs(portrait(strength) - original).max() > 0) == (face["action"] == "cloak")
        (shown,) = re.findall(r"(\d+)%", column.inner_text())
        assert min(face["chance"], 0.95) <= int(shown) / 100 <= face["chance"] + 0.05
        assert ("from being linked" in column.inner_text()) == (strength == "strong")

    visit.press("Use Strong")
    visit.sees("You chose Strong")
    visit.sees_step("Choose your strength", done=True)
    assert daemon.api("GET", "/settings").json()["defaults"]["strength"] == "strong"
