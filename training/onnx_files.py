"""Write a trained net into the package as an ONNX file, and read its weights back to train on."""

import io

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from photoveil_models.catalogue import WEIGHTS, catalogue
from training.checkpoints import update_card

_HALF = ".half"


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Stores the large arrays in 16 bits. ONNX Runtime widens them once, as it loads the file."""
    for weight in graph.initializer:
        if len(weight.dims) > 1:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype("float16"), name + _HALF))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def ship(name: str, net: nn.Module, input_name: str, example: Tensor, free_axes: tuple[int, ...] = ()) -> None:
    """Writes the file that the card of that name points to, and puts its hash on the card."""
    torch.onnx.export(
        net.eval(),
        (example,),
        exported := io.BytesIO(),  # type: ignore[arg-type]
        input_names=[input_name],
        dynamic_axes={input_name: {axis: f"axis{axis}" for axis in free_axes}},
        opset_version=17,
        do_constant_folding=False,  # The weights keep their names.
        dynamo=False,
    )
    model = onnx.load_from_string(exported.getvalue())
    _halve_weights(model.graph)
    (WEIGHTS / catalogue()[name].file).write_bytes(model.SerializeToString())
    update_card(name)


def shipped_weights(name: str) -> dict[str, Tensor]:
    """The state of the net that `ship` was given."""
    graph = onnx.load_from_string(catalogue()[name].read(WEIGHTS)).graph
    return {each.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
