"""Networks and feature extractors, and their loading. Nothing here knows of sessions."""

import os

# Read as the libraries load. ONNX Runtime, which runs Silero, reports to Microsoft unless it is told not to.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
