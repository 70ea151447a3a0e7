"""The Python API: analyse a file, or push samples and take events."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asd_stream.models.audio import RATE, finite
from asd_stream.models.errors import AsdStreamError, InputError, SettingsError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.scheduling import Scheduler
from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
from asd_stream.streamer.audio.decoding import MOST_CHANNELS
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.engine import Engine
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.estimates import Estimate
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.loading import load_models
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.settings import Settings, load_settings
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.summary import summary_of
from asd_stream.streamer.validation import validated

__all__ = ["AsdStreamError", "Estimate", "Event", "Result", "Stream", "Utterance", "analyse"]

_models = lru_cache(maxsize=1)(load_models)


@dataclass(frozen=True)
class Result:
    """A session with every revision applied."""

    utterances: list[Utterance]
    estimate: Estimate | None
    summary: dict[str, Any]
    """As in `summary.json`."""
    folder: Path | None


def analyse(
    file: str | Path, *, out: str | Path | None = None, on_event: Callable[[Event], None] | None = None, **options: Any
) -> Result:
    """Analyse a recording as fast as possible into a session folder, as `asd-stream --file` does.

    `options` are the command line's, such as `age=13`, `language="en"` or `config="light"`.
    """
    settings, facts = _configured(options)
    with closing(FileSource(*with_chosen_tracks([Span(Path(file))], facts))) as source:
        models = _models(settings)
        with SessionRun(source, settings, facts, Path(out) if out else None, unattended=not on_event) as session:
            session.log.listeners += [on_event] if on_event else []
            session.run(lambda: models)
    return _result(session.log.state, session.folder.path)


class Stream:
    """Push samples and take events. Nothing is written to the disk. `options` are those of `analyse`."""

    def __init__(self, *, rate: int = RATE, **options: Any) -> None:
        if not 4_000 <= rate <= 384_000:
            raise SettingsError(f"rate = {rate}: should be in Hz, from 4000 to 384000.")
        self._settings, facts = _configured(options)
        if facts.tracks:
            raise SettingsError("tracks is for files. Push only the channels that you want.")
        self._models, self._rate = _models(self._settings), rate
        self._engine: Engine | None = None
        self._events: list[Event] = []
        self._log = Log()
        self._log.listeners.append(self._events.append)
        self._log.append(SessionStarted(source="samples", name="samples", facts=facts))

    def push(self, samples: ArrayLike) -> list[Event]:
        """Takes (samples,) or (samples, channels): floats from -1 to 1, or signed integers at their full scale.

        It returns when every utterance that these samples complete has been transcribed.
        """
        self._push(_as_floats(np.asarray(samples)))
        return self._taken()

    def finish(self) -> list[Event]:
        """End the audio. The last event is `session_ended`."""
        channels = self._channels if self._engine else len(self._log.state.facts.channels or "1")
        with closing(self._push(np.zeros((0, channels), np.float32), last=True)) as engine:
            engine.finish()
        return self._taken()

    @property
    def result(self) -> Result:
        """The session so far, with every revision applied."""
        return _result(self._log.state, None)

    def _push(self, samples: Any, *, last: bool = False) -> Engine:
        if self._log.state.ended:
            raise InputError("This stream has finished. Make a new one.")
        if self._engine is None:
            self._log.state.facts.check_channels(samples.shape[1], "the samples")
            self._channels = samples.shape[1]
            self._resampler = soxr.ResampleStream(self._rate, RATE, self._channels)
            analysis = Analysis(self._log, Evidence())
            self._engine = Engine(self._models, self._settings, analysis, channels=self._channels, scheduler=Scheduler)
        if samples.shape[1] != self._channels:
            raise InputError(f"These samples have {samples.shape[1]} channels, but the first had {self._channels}.")
        self._engine.push(samples if self._rate == RATE else self._resampler.resample_chunk(samples, last=last))
        return self._engine

    def _taken(self) -> list[Event]:
        events = self._events.copy()
        self._events.clear()
        return events


def _as_floats(samples: Any) -> Any:
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= MOST_CHANNELS or samples.dtype.kind not in "fi":
        raise InputError(
            f"Samples should be numbers shaped (samples,) or (samples, channels), not {samples.dtype} {samples.shape}."
        )
    scale = -float(np.iinfo(samples.dtype).min) if samples.dtype.kind == "i" else 1
    return finite(samples / scale)


def _configured(options: dict[str, Any]) -> tuple[Settings, Facts]:
    facts = {name: options.pop(name) for name in Facts.model_fields if name in options}
    changes = {name: value and str(value) for name, value in options.items()}
    return load_settings(changes.pop("config", None) or "default", **changes), validated(Facts, facts, "Options")


def _result(state: SessionState, folder: Path | None) -> Result:
    return Result(state.utterances, state.estimates.latest, summary_of(state), folder)
