"""The teachers' answers for a batch of faces."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx2torch
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MAIN, _SECOND = "mobilefacenet-insightface", "mobilefacenet-casia"
_HINTS = ("/m.73/Add_output_0", "/m.90/Add_output_0")  # the ends of the 14 x 14 and 7 x 7 stages
_SHARES = (0.85, 0.53)  # unit length together; the better teacher counts for more

_MOBILEFACENET_BLOCKS = tuple(
    f"/m.{layer}/{'Conv' if layer in (8, 37, 78) else 'Add'}_output_0"
    for layer in (8, 14, 20, 26, 32, 37, 43, 49, 55, 61, 67, 73, 78, 84, 90)
)
_BLOCK_ENDS = {
    _MAIN: _MOBILEFACENET_BLOCKS,
    _SECOND: _MOBILEFACENET_BLOCKS,
    "mobilenetv2-intel": tuple(
        f"t{value}" for value in (45, 75, 105, 135, 165, 194, 224, 254, 284, 314, 344, 374, 403, 433, 463)
    ),
}


def _load(path: Path, extra_outputs: tuple[str, ...] = ()) -> nn.Module:
    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in extra_outputs)
    return onnx2torch.convert(model).eval().requires_grad_(False).to(memory_format=torch.channels_last)


class BlockTeacher:
    """One teacher's answers for RGB faces in 0..255. A CPU gets them from ONNX Runtime, which is quicker there."""

    def __init__(self, shared: Path, name: str, device: torch.device) -> None:
        path = shared / "models" / "teachers" / f"{name}.onnx"
        self._order = [
            "RGB".index(channel) for channel in json.loads(path.with_suffix(".json").read_text())["channels"]
        ]
        self._net = None if device.type == "cpu" else _load(path, _BLOCK_ENDS[name]).to(device)
        model, options = onnx.load(path), onnxruntime.SessionOptions()
        model.graph.output.extend(onnx.ValueInfoProto(name=end) for end in _BLOCK_ENDS[name])
        options.intra_op_num_threads = torch.get_num_threads()
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def with_maps(self, faces: Tensor) -> list[Tensor]:
        """The embeddings, and then the output of each block."""
        faces = faces[:, self._order]
        if self._net:
            return list(self._net(faces))
        rows = [self._session.run(None, {"image": face[None]}) for face in faces.contiguous().numpy()]
        embeddings, *maps = zip(*rows, strict=True)
        joined = (np.concatenate([row.transpose(0, 2, 3, 1) for row in each]) for each in maps)
        last = (torch.from_numpy(each).permute(0, 3, 1, 2) for each in joined)
        return [
            torch.from_numpy(np.concatenate(embeddings)),
            *(m.contiguous(memory_format=torch.channels_last) for m in last),
        ]

    def embedding(self, faces: Tensor) -> Tensor:
        return self.with_maps(faces)[0]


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
