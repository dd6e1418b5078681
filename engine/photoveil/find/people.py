"""Enrolled people: learn them from photos, and know them again."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.errors import PhotoveilError
from photoveil.find.detect import find_faces
from photoveil.find.embed import Embeddings, embed
from photoveil.media.image import decode
from photoveil.options import FaceAction, Options, Person
from photoveil.runtime.model_set import ModelSet, built_in, load_models

MARGIN = 0.05
"""Beyond a recogniser's threshold: taking a stranger for someone enrolled could give them a weaker protection."""
STRANGER = 0.15
"""Below the threshold, from where a photo is refused for an enrolment. One person's own often fall short."""


def with_built_in(models: ModelSet) -> ModelSet:
    """The built-in recognisers always look too: enrolled people then outlast a change of models, and the chance of
    being found is calibrated for them."""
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


def _leads(models: ModelSet, embeddings: Embeddings, person: Person) -> Tensor | None:
    """How far above the threshold each face is like that person, in the mean of the recognisers that know them."""
    leads = [
        embeddings[r.name] @ F.normalize(torch.tensor(known), dim=0) - r.threshold
        for r in models.recognisers
        if len(known := person.embeddings.get(r.name, ())) == embeddings[r.name].shape[1]
    ]
    return torch.stack(leads).mean(0) if leads else None


def _mean_of(name: str, faces: Sequence[Embeddings], action: FaceAction) -> Person:
    means = {model: tuple(torch.cat([face[model] for face in faces]).mean(0).tolist()) for model in faces[0]}
    return Person(name, means, action)


def enroll(name: str, photos: Sequence[bytes], action: FaceAction, options: Options) -> Person:
    """Each photo has to be of the same person as those before it, and as anyone of that name in the options."""
    if not photos:
        raise PhotoveilError("no_face", "Enrolling someone takes at least one photo.")
    models = with_built_in(load_models(options))
    faces = [_main_face(models, data) for data in photos]
    for count, face in enumerate(faces):
        so_far = [_mean_of(name, faces[:count], action)] if count else []
        for known in (*so_far, *(person for person in options.people if person.name == name)):
            if (lead := _leads(models, face, known)) is not None and lead < -STRANGER:
                which = f"Photo {count + 1}" if len(faces) > 1 else "This photo"
                message = f"{which} seems to show someone else than the other photos of {name}. Try a clearer one."
                raise PhotoveilError("different_people", message)
    return _mean_of(name, faces, action)


def identify(models: ModelSet, embeddings: Embeddings, people: Sequence[Person]) -> list[Person | None]:
    """Who each face is. A person is in a photo only once, so only their likeliest face gets their name."""
    owners: list[Person | None] = [None] * len(next(iter(embeddings.values()), ()))
    claims = []
    for person in people if owners else ():
        if (leads := _leads(models, embeddings, person)) is not None:
            lead, face = leads.max(0)
            claims.append((float(lead), int(face), person))
    for strength, index, person in sorted(claims, key=lambda claim: claim[0]):
        if strength > MARGIN:
            owners[index] = person
    return owners
