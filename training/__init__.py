"""Recipes for the built-in weights. docs/training.md has the commands."""

import photoveil_models  # noqa: F401  It switches ONNX Runtime's telemetry off.
