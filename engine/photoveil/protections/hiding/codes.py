"""The measures and clusters of the CWDM paper. Codes are N x BITS, with each bit 1 or -1."""

import numpy as np

from photoveil.report.retrieval import HashReport
from photoveil_models.hash_models import BITS, Array, HashModel, References

FARTHEST_FITTED = 30
"""A cluster's quadratic is fitted to its counts at the distances from 0 to this."""


def hamming_distance(first: Array, second: Array) -> Array:
    """Equation 2, for every pair."""
    return (BITS - first @ second.T) / 2


def k_means(codes: np.ndarray, clusters: int) -> np.ndarray:
    """Each code's cluster."""
    from sklearn.cluster import KMeans  # Slow to import, and hiding a photo does not need it.

    return KMeans(min(clusters, len(np.unique(codes, axis=0))), n_init=4, random_state=0).fit_predict(codes)


def counts_by_distance(distances: np.ndarray) -> np.ndarray:
    return np.bincount(distances.astype(int), minlength=BITS + 1)[: FARTHEST_FITTED + 1]


def fit_references(codes: np.ndarray, membership: np.ndarray) -> References[np.ndarray]:
    """Equation 9: for each cluster, a quadratic through the number of its codes at each distance from its centre."""
    clusters = [codes[membership == cluster] for cluster in np.unique(membership[membership >= 0])]
    centres = np.where([members.mean(0) > 0 for members in clusters], 1.0, -1.0)
    distances = [hamming_distance(centre, members) for centre, members in zip(centres, clusters, strict=True)]
    counts = np.stack([counts_by_distance(each) for each in distances], 1)
    quadratics = np.polynomial.polynomial.polyfit(np.arange(len(counts)), counts, 2).T
    return References(codes, centres, quadratics, np.array([each.max() for each in distances]))


def expected_queries(attack_set: int, retrieving: float, photos: int = 1) -> float:
    """From the number of queries that retrieve any of `photos`. With none it is a lower bound, as if one had."""
    return attack_set * photos / max(retrieving, 1)


def compare(model: HashModel, original: np.ndarray, posted: np.ndarray) -> HashReport:
    """From the codes of a photo and of its posted copy."""
    references, threshold = model.references, int(model.head.threshold)
    before, after = (int((hamming_distance(code, references.codes) <= threshold).sum()) for code in (original, posted))
    return HashReport(
        name=model.name,
        in_loss=model.card.role == "hash",
        threshold=threshold,
        hamming_distance=int(hamming_distance(posted, original).item()),
        nearest_cluster=int(hamming_distance(posted, references.centres).min()),
        references=len(references.codes),
        retrieved_before=before,
        retrieved_after=after,
        expected_queries_before=round(expected_queries(len(references.codes), before), 1),
        expected_queries_after=round(expected_queries(len(references.codes), after), 1),
    )


def clearance(report: HashReport) -> int:
    """Bits by which the code lies beyond the threshold from the original's and every cluster's."""
    return min(report.hamming_distance, report.nearest_cluster) - report.threshold
