"""Turn what a source reports into logged levels and alarms."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from asd_stream.models.audio import Floats, to_seconds
from asd_stream.streamer.audio.level_monitor import LevelMonitor
from asd_stream.streamer.audio.sources import Source
from asd_stream.streamer.events.capture import Alarm, Gap, Level
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.storage.info import InputLevels

_AFTER_PAUSE_S = 2  # The silence of a pause raises no alarm for this long after it.
_DIGITAL_SILENCE_DB = -95


class InputWatch:
    """Stands between the capture thread and the session. Capture only posts to the owner, and so never waits."""

    def __init__(self, source: Source, owner: SessionOwner, analysed: Callable[[], int]) -> None:
        """`analysed` gives the sample that the analysis has reached."""
        self._source, self._log, self._inbox, self._analysed = source, owner.log, owner.inbox, analysed
        self._monitor = LevelMonitor()
        self._peaks: Counter[float] = Counter()
        self._silence: Alarm | None = None  # The monitor's latest alarm about silence, which a pause holds back.
        self._silence_logged = False

    # On the source's thread.

    def on_samples(self, samples: Floats) -> None:
        for event in self._monitor.push(samples, to_seconds(max(0, self._source.taken - self._analysed()))):
            self.on_event(event)

    def on_event(self, event: Level | Alarm | Gap) -> None:
        self._inbox.post(partial(self._take, event))

    # On the owner's thread.

    def levels(self) -> InputLevels | None:
        heard = [peak for peak in self._peaks.elements() if peak > _DIGITAL_SILENCE_DB]
        if not heard:
            return None
        return InputLevels(loud=round(np.percentile(heard, 90)), quiet=round(np.percentile(heard, 5)))

    def _take(self, event: Level | Alarm | Gap) -> None:
        match event:
            case Level():
                self._peaks[event.peak_db] += 1
                if self._source.live:
                    self._log.append(event)
                self._log_silence(event.at_s)
            case Alarm(kind="silence"):
                if self._source.kind == "microphone":  # An edited or gated file has true silences, which are no fault.
                    self._silence = event
                    self._log_silence(event.at_s or 0)
            case _:
                self._log.append(event)

    def _log_silence(self, at_s: float) -> None:
        """Log that the input has gone silent or come back, unless a pause explains the silence."""
        if not self._silence or self._silence.active == self._silence_logged:
            return
        pauses = self._log.state.capture.pauses
        explained = pauses and (pauses[-1].paused or at_s < pauses[-1].at_s + _AFTER_PAUSE_S)
        if not (self._silence.active and explained):
            self._silence_logged = self._silence.active
            self._log.append(self._silence.model_copy(update={"at_s": at_s}))
