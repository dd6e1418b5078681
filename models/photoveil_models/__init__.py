"""Private: network definitions, model cards, built-in weights and their loading."""

import os

# ONNX Runtime reads this when it is first imported. Without it, it writes a device id and queues events for Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
