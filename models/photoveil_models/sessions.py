"""Running an ONNX file on the CPU."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from onnxruntime import InferenceSession


def session_of(
    model: Path | bytes,
    threads: int = 1,
    *,
    weights: "Mapping[str, np.ndarray] | None" = None,
    keep_memory: bool = True,
) -> "InferenceSession":
    """With one thread it runs on the caller's own, at that one's priority. Several threads may use it at once.

    `weights` fill a graph that ships without them. With `keep_memory`, a run's memory stays taken for the next.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Other work needs the cores next.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keep_memory
    if weights:
        # Rewriting the graph would copy them: for the hash models, 180 MB more to save 10 ms a run.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
