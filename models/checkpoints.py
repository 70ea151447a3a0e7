"""Fetch Hugging Face checkpoints and convert them to CTranslate2, once, into the user's cache."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from asd_stream.models.errors import ModelError, first_line

BUNDLED = Path(__file__).parent / "weights"
PARAKEET = "parakeet"
PARAKEET_REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"
_WHISPER_SIZES = {"tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"}
_SMALL_FILES = ["*.json", "*.txt"]


@dataclass(frozen=True)
class Checkpoint:
    """A model's files on this computer."""

    name: str
    folder: Path
    revision: str


def cache_folder() -> Path:
    return Path(os.environ.get("ASD_STREAM_CACHE") or user_cache_path("asd-stream"))


def is_whisper_size(name: str) -> bool:
    return name.removesuffix(".en") in _WHISPER_SIZES


def fingerprint(folder: Path) -> str:
    """A revision for a model that has none. It changes when a file in the folder does."""
    files = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir())
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


def cached(name: str, key: str, make: Callable[[Path], str]) -> Checkpoint:
    """The cache's folder for `key`. If there is none, `make` fills one and returns its revision.

    A folder gets its name only when whole, so a broken download is simply made again, and a whole one
    is used without a word to the hub.
    """
    folder = cache_folder() / re.sub(r"[^\w.-]+", "--", key)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                unfinished = Path(f"{folder}.partial")
                shutil.rmtree(unfinished, ignore_errors=True)
                try:
                    (unfinished / "revision").write_text(make(unfinished), encoding="utf-8")
                except Exception as error:  # The hub, transformers and the converter share no base class.
                    raise ModelError(
                        f"Cannot get the model '{name}': {first_line(error).rstrip('.')}. "
                        "Check the name or folder, and the network if this is its first use."
                    ) from error
                unfinished.rename(folder)
    return Checkpoint(name, folder, (folder / "revision").read_text(encoding="utf-8"))


def download(name: str, patterns: list[str]) -> Path:
    """A hub repository's files. The folder's name is the revision."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=patterns))


def converted(name: str) -> Checkpoint:
    """A hub name or a folder, in transformers' format or already converted, as a CTranslate2 model."""
    local = Path(name).expanduser()
    if (local / "model.bin").is_file():
        checkpoint = Checkpoint(name, local, fingerprint(local))
    elif local.is_dir():
        checkpoint = cached(name, f"{local.resolve().name}-{fingerprint(local)}", partial(convert, local))
    else:
        checkpoint = cached(name, name, partial(_download_and_convert, name))
    if not (checkpoint.folder / "tokenizer.json").is_file():
        raise ModelError(f"The model '{name}' has no tokenizer.json. Copy it in from the original checkpoint.")
    return checkpoint


def _download_and_convert(name: str, target: Path) -> str:
    print(f"Downloading {name}, once.", file=sys.stderr)
    source = download(name, [*_SMALL_FILES, "model.safetensors", "model-*.safetensors", "model.bin"])
    if (source / "model.bin").exists():
        shutil.copytree(source, target)
        return source.name
    if not any(source.glob("*.safetensors")):
        source = download(name, [*_SMALL_FILES, "pytorch_model*.bin"])
    convert(source, target)
    return source.name


def convert(source: Path, target: Path) -> str:
    """Write a transformers folder as an int8 CTranslate2 model. Returns a revision for it."""
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer, logging

    print("Converting it to int8, once.", file=sys.stderr)
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    TransformersConverter(str(source)).convert(str(target), quantization="int8")
    AutoTokenizer.from_pretrained(source).save_pretrained(target)
    return fingerprint(source)
