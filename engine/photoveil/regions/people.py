"""Enrolled people: learn them from photos, and know them again."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from photoveil.errors import PhotoveilError
from photoveil.imaging import decode
from photoveil.options import FaceAction, Options, Person
from photoveil.regions.detect import find_faces
from photoveil.regions.embed import Embeddings, embed
from photoveil.runtime.model_set import ModelSet, built_in, load_models

MARGIN = 0.05
"""Beyond a recogniser's threshold: taking a stranger for someone enrolled could give them a weaker protection."""


def with_built_in(models: ModelSet) -> ModelSet:
    """People are always known to the built-in recognisers too, so that they outlast a change of models."""
    recognisers = dict.fromkeys(built_in(models.device).recognisers + models.recognisers)
    return ModelSet(models.device, models.detector, tuple(recognisers))


def _main_face(models: ModelSet, data: bytes) -> Embeddings:
    pixels = decode(data).frames[0]
    faces = sorted(find_faces(models.detector, pixels), key=lambda face: -abs(face.step))
    if not faces:
        raise PhotoveilError("no_face", "No face was found in this photo.")
    if len(faces) > 1 and abs(faces[1].step) > 0.6 * abs(faces[0].step):
        raise PhotoveilError("no_face", f"This photo shows {len(faces)} faces. Choose one that shows only this person.")
    return embed(models, pixels, faces[:1])


def enroll(name: str, photos: Sequence[bytes], action: FaceAction, options: Options) -> Person:
    if not photos:
        raise PhotoveilError("no_face", "Enrolling someone takes at least one photo.")
    models = with_built_in(load_models(options))
    faces = [_main_face(models, data) for data in photos]
    means = {model: tuple(torch.cat([face[model] for face in faces]).mean(0).tolist()) for model in faces[0]}
    return Person(name, means, action)


def identify(models: ModelSet, embeddings: Embeddings, people: Sequence[Person]) -> list[Person | None]:
    """Who each face is. A person is in a photo only once, so only their likeliest face gets their name."""
    owners: list[Person | None] = [None] * len(next(iter(embeddings.values()), ()))
    claims = []
    for person in people if owners else ():
        leads = [
            embeddings[r.name] @ F.normalize(torch.tensor(known), dim=0) - r.threshold
            for r in models.recognisers
            if len(known := person.embeddings.get(r.name, ())) == embeddings[r.name].shape[1]
        ]
        if leads:
            lead, face = torch.stack(leads).mean(0).max(0)
            claims.append((float(lead), int(face), person))
    for strength, index, person in sorted(claims, key=lambda claim: claim[0]):
        if strength > MARGIN:
            owners[index] = person
    return owners
