"""What a hash model makes of a posted photo."""

import numpy as np
import torch
from torch import Tensor

from photoveil.optimize.visibility import to_tensor
from photoveil.protections.hiding.cwdm import expected_queries, hamming_distance
from photoveil.report.retrieval import HashReport
from photoveil_models.hash_models import IN_LOSS, HashModel


@torch.no_grad()
def code_of(model: HashModel, pixels: np.ndarray) -> Tensor:
    return model.head.codes(model.backbone(to_tensor(pixels).to(model.head.weight.device)))


def compare(model: HashModel, original: Tensor, posted: Tensor) -> HashReport:
    references, threshold = model.references, int(model.head.threshold)
    before, after = (int((hamming_distance(code, references.codes) <= threshold).sum()) for code in (original, posted))
    return HashReport(
        name=model.name,
        in_loss=model.name == IN_LOSS,
        threshold=threshold,
        hamming_distance=int(hamming_distance(posted, original)),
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
