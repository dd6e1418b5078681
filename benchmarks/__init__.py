"""Measurements. docs/results.md gives each figure with its command."""

import photoveil_models  # noqa: F401  It switches ONNX Runtime's telemetry off.
