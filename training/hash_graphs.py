"""Export the graphs that hiding fills with the hub's weights: `python -m training.hash_graphs`."""

import io
import zipfile
from collections.abc import Collection

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torchvision.models import get_model

from photoveil_models.cards import BackboneCard
from photoveil_models.catalogue import WEIGHTS, backbones, weights_for
from photoveil_models.hash_models import graph_weights
from photoveil_models.nets.backbone import timm_weights

_OPSET = 17
_PRODUCT = f"""
<ir_version: 8, opset_import: ["" : {_OPSET}, "com.microsoft" : 1]>
product (float[pixels, channels] rows, int64[count, size] windows) => (float[count, outputs] product)
<int64[4] one_more_row = {{0, 0, 1, 0}}>
{{
    bytes, step, zero = DynamicQuantizeLinear(rows)
    padded = Pad(bytes, one_more_row, zero)
    gathered = Gather(padded, windows)
    joined = Flatten(gathered)
    product = com.microsoft.MatMulIntegerToFloat(joined, matrix, step, scales, zero, "", bias)
}}
"""


def _without_weights(model: onnx.ModelProto, names: Collection[str]) -> bytes:
    """ONNX Runtime takes a weight from its caller only where the graph says that it lies in another file."""
    for tensor in model.graph.initializer:
        if tensor.name in names:
            onnx.external_data_helper.set_external_data(tensor, "given")
            tensor.ClearField("raw_data")
    return model.SerializeToString()


def backbone_graph(name: str, card: BackboneCard) -> bytes:
    """The batch norms stay apart, so that the weights have the names and values of the downloaded file."""
    net, weights, file = get_model(card.architecture).eval(), graph_weights(name), io.BytesIO()
    net.fc = torch.nn.Identity()
    net.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    torch.onnx.export(
        net,
        (torch.zeros(1, 3, card.side, card.side),),
        file,  # type: ignore[arg-type]
        input_names=["image"],
        output_names=["features"],
        opset_version=_OPSET,
        do_constant_folding=False,
        dynamo=False,
    )
    return _without_weights(onnx.load_from_string(file.getvalue()), weights)


def product_graph(rows: int, columns: int) -> bytes:
    model, vector = onnx.parser.parse_model(_PRODUCT), np.zeros(columns, np.float32)
    weights: dict[str, np.ndarray] = {"matrix": np.zeros((rows, columns), np.int8), "scales": vector, "bias": vector}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return _without_weights(model, weights)


def product_shapes(name: str) -> set[tuple[int, int]]:
    """Of the matrices of a ResNet's blocks: each kernel's, and its gradient's with and without a stride."""
    shapes = set()
    for key, kernel in timm_weights(name).items():
        if kernel.ndim == 4 and key.startswith("layer"):
            outputs, window = len(kernel), kernel[0].numel()
            shapes |= {(window, outputs), (outputs, window)} if outputs != kernel.shape[1] else {(window, outputs)}
    return shapes


def main() -> None:
    shapes = set()
    for name, card in backbones(heavy=False).items():
        if card.graph_file:
            (WEIGHTS / card.graph_file).write_bytes(backbone_graph(name, card))
        if card.turns:
            shapes |= product_shapes(name)
    with zipfile.ZipFile(weights_for("int8_products"), "w") as archive:
        for rows, columns in sorted(shapes):
            archive.writestr(zipfile.ZipInfo(f"{rows}x{columns}.onnx"), product_graph(rows, columns))


if __name__ == "__main__":
    main()
