"""Find a Whisper checkpoint, and mend the settings that fine-tuning often leaves wrong."""

import json
import shutil
import struct
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from asd_stream.models.checkpoints import Checkpoint, cached, converted, is_whisper_size
from asd_stream.models.errors import ModelError, first_line


def whisper_checkpoint(name: str) -> Checkpoint:
    """A size, a hub name or a folder. The user's own files are never changed: a mended copy goes into the cache."""
    checkpoint = converted(f"openai/whisper-{name}" if is_whisper_size(name) else name)
    try:
        config = json.loads((checkpoint.folder / "config.json").read_bytes())
        mended = config | _mended(config, checkpoint.folder)
    except (OSError, ValueError, KeyError, struct.error) as error:
        raise ModelError(f"Cannot load '{name}' as a Whisper model: {first_line(error)}.") from None
    if mended == config:
        return checkpoint
    return cached(checkpoint.name, f"mended-{checkpoint.revision}", partial(_copy, checkpoint, mended))


def _mended(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    layers, heads = _decoder_size(folder / "model.bin")
    changes: dict[str, Any] = {}
    # A distilled model can inherit its teacher's list, and CTranslate2 then reads memory that is not there.
    named = config.get("alignment_heads")
    if not named or any(layer >= layers or head >= heads for layer, head in named):
        changes["alignment_heads"] = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    # With no generation_config.json, the converter finds no languages. Their tokens lie between these two.
    if not config.get("lang_ids"):
        added = json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]
        ids = {each["content"]: each["id"] for each in added}
        changes["lang_ids"] = list(range(ids["<|startoftranscript|>"] + 1, ids["<|translate|>"]))
    return changes


def _decoder_size(path: Path) -> tuple[int, int]:
    """Its layers and attention heads, from the index of a CTranslate2 model file."""
    layers, heads = set(), 0
    with path.open("rb") as file:
        _number(file, "I"), _text(file), _number(file, "I")  # The format's version, the model's kind and its revision.
        for _ in range(_number(file, "I")):
            name = _text(file)
            file.seek(4 * _number(file, "B") + 1, 1)  # The shape and the type.
            size = _number(file, "I")
            if name == "decoder/num_heads":
                heads = int.from_bytes(file.read(size), "little")
            else:
                file.seek(size, 1)
            layers |= {name.split("/")[1]} if name.startswith("decoder/layer_") else set()
    return len(layers - {"layer_norm"}), heads


def _number(file: BinaryIO, form: str) -> int:
    return int(struct.unpack(f"<{form}", file.read(struct.calcsize(form)))[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()


def _copy(checkpoint: Checkpoint, config: dict[str, Any], target: Path) -> str:
    shutil.copytree(checkpoint.folder, target, copy_function=shutil.copyfile)
    (target / "config.json").write_text(json.dumps(config), encoding="utf-8")
    return checkpoint.revision
