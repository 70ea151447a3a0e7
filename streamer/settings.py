"""How sessions are analysed: a preset or TOML file laid over the defaults, and options over that."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from asd_stream.configs import PRESETS
from asd_stream.models.checkpoints import PARAKEET, PARAKEET_REPOSITORY, is_whisper_size
from asd_stream.models.errors import SettingsError
from asd_stream.models.score.card import StreamName, TurnOrder, ZScores
from asd_stream.streamer.validation import AnyCase, Frozen, validated

_OPTIONS = {
    "language": ("asr", "language"),
    "asr_model": ("asr", "model"),
    "speaker_model": ("speaker", "model"),
    "score_model": ("score", "model"),
}


class SpeechSettings(Frozen):
    gate: int = Field(ge=0, le=3)
    threshold: float = Field(ge=0.2, le=0.95)
    pause_s: float = Field(ge=0.2, le=3)
    longest_s: float = Field(ge=4, le=26)


class SpeakerSettings(Frozen):
    model: str = Field(min_length=1)


class AsrSettings(Frozen):
    model: str = Field(min_length=1)
    language: Annotated[str, AnyCase]
    window_s: float = Field(ge=5, le=30)
    beam: int = Field(ge=1, le=10)
    fallback: str = Field(min_length=1)
    second_opinion: bool

    @field_validator("model")
    @classmethod
    def _one_name_for_parakeet(cls, name: str) -> str:
        return PARAKEET if name.lower() in (PARAKEET, PARAKEET_REPOSITORY) else name

    @field_validator("language")
    @classmethod
    def _known_to_whisper(cls, code: str) -> str:
        code = code.replace("_", "-").partition("-")[0]  # Whisper knows no regions: en-GB is en.
        if code != "auto":
            from faster_whisper.tokenizer import _LANGUAGE_CODES

            if code not in _LANGUAGE_CODES:
                raise ValueError("should be auto or one of Whisper's language codes, such as en or zh")
        return code


class ScoreSettings(Frozen):
    model: str = Field(min_length=1)


class TrainingSettings(Frozen):
    streams: tuple[Annotated[StreamName, AnyCase], ...] = Field(min_length=1)
    bert: str = Field(min_length=1)
    order: Annotated[TurnOrder, AnyCase]
    z_scores: Annotated[ZScores, AnyCase]
    components: int = Field(ge=0, le=512)
    emphasis: float = Field(ge=0, le=1000)
    hidden: int = Field(ge=1, le=256)
    members: int = Field(ge=2, le=10)
    dropout: float = Field(ge=0, lt=1)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(ge=0, le=10)
    sparsity: float = Field(ge=0, le=1)
    stretch: int = Field(ge=0)
    steps: int = Field(ge=1, le=100_000)
    patience: int = Field(ge=1)
    folds: int = Field(ge=2, le=20)
    repeats: int = Field(ge=1, le=100)
    seed: int = Field(ge=0, lt=2**31)


class Settings(Frozen):
    """Every setting. `configs/default.toml` says what each means, and is the one place that gives its default."""

    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase]
    threads: int = Field(ge=0, le=256)
    speech: SpeechSettings
    speaker: SpeakerSettings
    asr: AsrSettings
    score: ScoreSettings
    training: TrainingSettings


def load_settings(config: str | Path = "default", **options: str | None) -> Settings:
    """`options` are `device`, `language`, `asr_model`, `speaker_model` and `score_model`; None changes nothing."""
    values = _overlaid(_read(PRESETS["default"]), _read(PRESETS.get(str(config).lower(), Path(config))))
    settings = validated(Settings, values, str(config))
    for name, value in options.items():
        if value is not None:
            section, key = _OPTIONS.get(name, ("", name))
            values = _overlaid(values, {section: {key: value}} if section else {key: value})
            settings = validated(Settings, values, f"--{name.replace('_', '-')}")
    return _with_whole_paths(settings)


def stored_settings(values: Mapping[str, Any], where: str, asr_model: str | None = None) -> Settings:
    """The settings in a `session.json`. Any that its release did not have take their defaults."""
    values = _overlaid(_overlaid(_read(PRESETS["default"]), values), {"asr": {"model": asr_model}} if asr_model else {})
    return _with_whole_paths(validated(Settings, values, where))


def _with_whole_paths(settings: Settings) -> Settings:
    """A model's folder must still be found by a later review, or by a worker, that runs in another folder."""
    changes = {}
    for name in ("asr", "speaker", "score"):
        section = getattr(settings, name)
        built_in = section.model in ("bundled", PARAKEET) or (name == "asr" and is_whisper_size(section.model))
        if not built_in and (folder := Path(section.model).expanduser()).is_dir():
            changes[name] = section.model_copy(update={"model": str(folder.resolve())})
    return settings.model_copy(update=changes)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Give a TOML file or a preset: {', '.join(PRESETS)}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None


def _overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        key = key.lower()
        merged[key] = (
            _overlaid(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        )
    return merged
