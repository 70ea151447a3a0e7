"""Live child/adult transcription and ADOS item estimates. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asd_stream.api import AsdStreamError, Estimate, Event, Result, Stream, Utterance, analyse

__all__ = ["AsdStreamError", "Estimate", "Event", "Result", "Stream", "Utterance", "analyse"]


def __getattr__(name: str) -> object:
    """Imported on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'asd_stream' has no attribute {name!r}")
    return getattr(import_module("asd_stream.api"), name)
