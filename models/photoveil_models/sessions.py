"""Running an ONNX file on the CPU."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def session_of(model: Path | bytes, threads: int = 1) -> "InferenceSession":
    """With one thread it runs on the caller's own, at that one's priority. Several threads may use it at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Other work needs the cores next.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
