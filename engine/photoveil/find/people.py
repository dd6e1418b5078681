"""Enrolled people: learn them from photos, and know them again."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from photoveil.errors import PhotoveilError
from photoveil.find.align import SIDE, Face, crop
from photoveil.find.detect import find_faces
from photoveil.find.embed import Embeddings, embed, lead
from photoveil.media.image import decode
from photoveil.media.image.encoding import saved
from photoveil.options import FaceAction, Options, Person
from photoveil.runtime.model_set import ModelSet, load_models
from photoveil_models.recognisers import Recogniser, unit

MARGIN = 0.05
"""Beyond a recogniser's threshold: taking a stranger for someone enrolled could give them a weaker protection."""
STRANGER = 0.15
"""Below the threshold, from where a photo is refused for an enrolment. One person's own often fall short."""
CROP_SIDE = 160
"""Of a kept crop: the aligned square, and enough around it for a recogniser that takes in more."""
_RIVAL = 0.6
"""A second face of this share of the largest one's size leaves it unclear who is to be enrolled."""


def _main_face(models: ModelSet, data: bytes) -> bytes:
    pixels = decode(data).frames[0]
    faces = sorted(find_faces(models.detector, pixels), key=lambda face: -abs(face.step))
    if not faces:
        raise PhotoveilError("no_face", "No face was found in this photo.")
    if len(faces) > 1 and abs(faces[1].step) > _RIVAL * abs(faces[0].step):
        raise PhotoveilError("no_face", f"This photo shows {len(faces)} faces. Choose one that shows only this person.")
    return saved(Image.fromarray(crop(pixels, faces[0], CROP_SIDE, SIDE / CROP_SIDE)), "PNG")


def opened_crop(data: bytes) -> tuple[np.ndarray, Face]:
    pixels = decode(data).frames[0]
    side = len(pixels)
    return pixels, Face((0, 0, side, side), complex(side, side) / 2, complex(side / CROP_SIDE))


@lru_cache(maxsize=1024)
def _embedding_of(data: bytes, recogniser: Recogniser) -> np.ndarray:
    return unit(embed([recogniser], *opened_crop(data))[recogniser.name])


def embeddings_of(person: Person, recognisers: Iterable[Recogniser]) -> Embeddings:
    """Their mean embeddings. A recogniser that does not know them yet learns them from their crops."""
    known = {name: np.array(values, np.float32) for name, values in person.embeddings.items()}
    new = [recogniser for recogniser in recognisers if person.crops and recogniser.name not in known]
    return known | {r.name: np.mean([_embedding_of(data, r) for data in person.crops], 0) for r in new}


def enroll(name: str, photos: Sequence[bytes], action: FaceAction, options: Options) -> Person:
    """Each photo has to be of the same person as those before it, and as anyone of that name in the options."""
    if not photos:
        raise PhotoveilError("no_face", "Enrolling someone takes at least one photo.")
    models = load_models(options, cloaks=True)
    crops = tuple(_main_face(models, data) for data in photos)

    def mean_of(some: Sequence[bytes]) -> Embeddings:
        return embeddings_of(Person(name, {}, crops=tuple(some)), models.everyone)

    namesakes = [embeddings_of(person, models.everyone) for person in options.people if person.name == name]
    for count, data in enumerate(crops):
        for known in (mean_of(crops[:count]), *namesakes):
            if (alike := lead(models.everyone, mean_of([data]), known)) is not None and alike < -STRANGER:
                which = f"Photo {count + 1}" if len(crops) > 1 else "This photo"
                message = f"{which} seems to show someone else than the other photos of {name}. Try a clearer one."
                raise PhotoveilError("different_people", message)
    return Person(name, {model: tuple(mean.tolist()) for model, mean in mean_of(crops).items()}, action, crops)


def identify(models: ModelSet, faces: Sequence[Embeddings], people: Sequence[Person]) -> list[Person | None]:
    """Who each face is. A person is in a photo only once, so only their likeliest face gets their name."""
    owners: list[Person | None] = [None] * len(faces)
    claims = []
    for person in people if faces else ():
        known = embeddings_of(person, models.everyone)
        leads = [lead(models.everyone, face, known) or 0 for face in faces]
        claims.append((max(leads), int(np.argmax(leads)), person))
    for alike, index, person in sorted(claims, key=lambda claim: claim[0]):
        if alike > MARGIN:
            owners[index] = person
    return owners
