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

TEACHER_OF = {"student-a": _MAIN, "student-b": _SECOND}
_BLOCK_ENDS = tuple(
    f"/m.{layer}/{'Conv' if layer in (8, 37, 78) else 'Add'}_output_0"
    for layer in (8, 14, 20, 26, 32, 37, 43, 49, 55, 61, 67, 73, 78, 84, 90)
)


def _load(path: Path, extra_outputs: tuple[str, ...] = ()) -> nn.Module:
    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in extra_outputs)
    return onnx2torch.convert(model).eval().requires_grad_(False).to(memory_format=torch.channels_last)


def block_by_block(shared: Path, student: str) -> nn.Module:
    """That student's teacher: RGB faces in 0..255 -> its embedding, and then the output of each of its blocks."""
    return _load(shared / "models" / "teachers" / f"{TEACHER_OF[student]}.onnx", _BLOCK_ENDS)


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
