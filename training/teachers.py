"""The teachers' answers for a batch of faces."""

from pathlib import Path

import onnx
import onnx2torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MAIN, _SECOND = "mobilefacenet-insightface", "mobilefacenet-casia"
_HINTS = ("/m.73/Add_output_0", "/m.90/Add_output_0")  # the ends of the 14 x 14 and 7 x 7 stages
_SHARES = (0.85, 0.53)  # unit length together; the better teacher counts for more


def _load(path: Path, extra_outputs: tuple[str, ...] = ()) -> nn.Module:
    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in extra_outputs)
    return onnx2torch.convert(model).eval().requires_grad_(False).to(memory_format=torch.channels_last)


class Teachers(nn.Module):
    """RGB faces in 0..255 -> both teachers' embeddings side by side, and two of the main one's feature maps."""

    def __init__(self, shared: Path) -> None:
        super().__init__()
        folder = shared / "models" / "teachers"
        self.main = _load(folder / f"{_MAIN}.onnx", _HINTS)
        self.second = _load(folder / f"{_SECOND}.onnx")

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        faces = faces.contiguous(memory_format=torch.channels_last)
        embedding, middle, late = self.main(faces)
        parts = (F.normalize(embedding) * _SHARES[0], F.normalize(self.second(faces)) * _SHARES[1])
        return torch.cat(parts, 1), middle, late
