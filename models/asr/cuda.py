"""Let CTranslate2 find cuBLAS 12. PyTorch brings 13, under another name, and pip puts neither on the loader's path."""

import ctypes
import sys
from importlib import metadata

_PACKAGE = "nvidia-cublas-cu12"
_LIBRARIES = {  # The second needs the first.
    "linux": ("nvidia/cublas/lib/libcublasLt.so.12", "nvidia/cublas/lib/libcublas.so.12"),
    "win32": ("nvidia/cublas/bin/cublasLt64_12.dll", "nvidia/cublas/bin/cublas64_12.dll"),
}


def load_cublas() -> str | None:
    """Load the package's libraries, so that a later search by name finds them. Returns advice if it is missing."""
    try:
        package = metadata.distribution(_PACKAGE)
    except metadata.PackageNotFoundError:
        return f"pip install {_PACKAGE}"
    for name in _LIBRARIES.get(sys.platform, ()):
        ctypes.CDLL(str(package.locate_file(name)))
    return None
