"""The maths of Xiao, Wang and Gao, "Evade Deep Image Retrieval by Stashing Private Images in the Hash Space".

Codes are N x BITS, with each bit 1 or -1, or between the two where a gradient is wanted.
"""

import numpy as np
import torch
from torch import Tensor

from photoveil_models.hash_models import BITS, References

FITTED_DISTANCES = torch.arange(31.0)
RIM_SOFTNESS = 1.5
"""A reference photo that is this many bits further off counts e times less."""
RIM_WEIGHT = 400
"""Beside CWDM's loss, for each photo of an average cluster."""


def hamming_distance(first: Tensor, second: Tensor) -> Tensor:
    """Equation 2, for every pair."""
    return (BITS - first @ second.T) / 2


def hardened(outputs: Tensor) -> Tensor:
    """Nearly the code, with the gradient of a far softer one, so that a bit which is firmly set can still be moved."""
    soft = (outputs / 3).tanh()
    return soft + ((2 * outputs).tanh() - soft).detach()


def k_means(codes: Tensor, clusters: int) -> Tensor:
    """Each code's cluster."""
    from sklearn.cluster import KMeans  # Slow to import, and hiding a photo does not need it.

    clusters = min(clusters, len(codes.unique(dim=0)))
    return torch.from_numpy(KMeans(clusters, n_init=4, random_state=0).fit_predict(codes.numpy()))


def counts_by_distance(distances: Tensor) -> Tensor:
    return (distances == FITTED_DISTANCES[:, None]).sum(1).float()


def fit_references(codes: Tensor, membership: Tensor) -> References:
    """Equation 9: for each cluster, a quadratic through the number of its codes at each distance from its centre."""
    clusters = [codes[membership == cluster] for cluster in membership[membership >= 0].unique()]
    centres = torch.stack([torch.where(members.mean(0) > 0, 1.0, -1.0) for members in clusters])
    distances = [hamming_distance(centre[None], members)[0] for centre, members in zip(centres, clusters, strict=True)]
    counts = torch.stack([counts_by_distance(each) for each in distances], 1)
    quadratics = np.polynomial.polynomial.polyfit(FITTED_DISTANCES, counts, 2).T
    radii = torch.stack([each.max() for each in distances])
    return References(codes, centres, torch.tensor(quadratics, dtype=torch.float32).contiguous(), radii)


def lowest_points(references: References) -> Tensor:
    """The distance at which each quadratic is least. One that does not curve upwards ends with the fitted range."""
    _, linear, square = references.quadratics.T
    farthest = FITTED_DISTANCES[-1].item()
    return torch.where(square > 0, -linear / (2 * square), farthest).clamp(0, farthest)


def cwdm_loss(codes: Tensor, references: References) -> Tensor:
    """Equation 5, with each quadratic lifted to touch zero, and flat from there on.

    A fitted quadratic dips below zero, so its plain square would be least at its first root, inside the threshold.
    """
    _, linear, square = references.quadratics.T
    lowest = lowest_points(references)
    distances = hamming_distance(codes, references.centres).minimum(lowest)
    return ((linear * (distances - lowest) + square * (distances**2 - lowest**2)) ** 2).sum(1)


def rim_loss(codes: Tensor, references: References) -> Tensor:
    """Our addition: keep away from the nearest reference photos. A quadratic is flat before its rim is cleared."""
    nearness = RIM_SOFTNESS * (-hamming_distance(codes, references.codes) / RIM_SOFTNESS).logsumexp(1)
    return RIM_WEIGHT * len(references.codes) / len(references.centres) * nearness


def expected_queries(attack_set: int, retrieving: float, photos: int = 1) -> float:
    """From the number of queries that retrieve any of `photos`. With none it is a lower bound, as if one had."""
    return attack_set * photos / max(retrieving, 1)
