"""Voice profiles: embeddings of labelled speech, saved for use in later sessions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.errors import InputError
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.validation import Frozen

FORMAT_VERSION = 1


@dataclass(frozen=True)
class VoiceExample:
    """One utterance of an enrolled person."""

    role: Role
    embedding: Floats


class _Profile(Frozen):
    format_version: int = FORMAT_VERSION
    speaker_model: str
    """The revision that made the embeddings. Another model's mean nothing."""
    examples: list[tuple[Role, list[float]]]


def save_profile(path: Path, examples: Sequence[VoiceExample], speaker_model: str) -> None:
    profile = _Profile(
        speaker_model=speaker_model, examples=[(each.role, each.embedding.tolist()) for each in examples]
    )
    try:
        path.touch(0o600, exist_ok=False)
        path.write_text(profile.model_dump_json(), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another --out.") from None


def load_profile(path: Path, speaker_model: str | None = None) -> list[VoiceExample]:
    """With a model's revision, it checks that the profile is that model's."""
    try:
        values = json.loads(path.read_bytes())
        if values["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} has format version {values['format_version']}. Upgrade asd-stream to use it.")
        profile = _Profile.model_validate(values)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a voice profile. Make one with asd-stream enroll.") from None
    if speaker_model and profile.speaker_model != speaker_model:
        raise InputError(f"{path} was made with another speaker model. Use that model, or enroll again.")
    return [VoiceExample(role, np.array(embedding, np.float32)) for role, embedding in profile.examples]
