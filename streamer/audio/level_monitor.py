"""Watch the input's level, and raise an alarm when it is dead or clipping."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_seconds
from asd_stream.streamer.events.capture import Alarm, AlarmKind, Level

_WINDOW = RATE // 2
_DEAD = 10 ** (-80 / 20)  # Any real room is louder than this.
_MESSAGES: dict[AlarmKind, tuple[str, str]] = {
    "silence": (
        "The input has sound again.",
        "The input is silent. Check the microphone, its mute switch and its permission.",
    ),
    "clipping": (
        "The input has stopped clipping.",
        "The input is clipping. Lower its gain, or move the microphone away.",
    ),
}


class LevelMonitor:
    """Gives a `Level` for each half second, and an `Alarm` whenever silence or clipping begins or ends."""

    def __init__(self) -> None:
        self._rest: Floats = np.zeros(0, np.float32)
        self._position = 0
        self._peaks: deque[float] = deque([1.0], maxlen=8)
        self._clipped: deque[bool] = deque(maxlen=20)
        self._active = dict.fromkeys(_MESSAGES, False)

    def push(self, samples: Floats, lag_s: float) -> Iterator[Level | Alarm]:
        self._rest = np.concatenate([self._rest, np.abs(samples).max(1)])
        while len(self._rest) >= _WINDOW:
            window, self._rest = np.split(self._rest, [_WINDOW])
            self._position += _WINDOW
            self._peaks.append(float(window.max()))
            self._clipped.append(bool(np.mean(window > 0.98) > 0.002))
            at_s = to_seconds(self._position)
            yield Level(at_s=at_s, peak_db=round(20 * np.log10(self._peaks[-1] + 1e-5)), lag_s=round(lag_s, 1))
            faults = (max(self._peaks) < _DEAD, sum(self._clipped) >= (1 if self._active["clipping"] else 3))
            for kind, active in zip(_MESSAGES, faults, strict=True):
                if active != self._active[kind]:
                    self._active[kind] = active
                    yield Alarm(kind=kind, active=active, at_s=at_s, message=_MESSAGES[kind][active])
