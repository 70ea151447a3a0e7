"""Networks and feature extractors, and their loading. Nothing here knows of sessions."""

import os
import sys

# Read as the libraries load. ONNX Runtime, which runs Silero, reports to Microsoft unless it is told not to.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
if sys.platform == "win32":
    # There, torch and CTranslate2 each ship Intel's OpenMP, and the second copy to start would end the process.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
