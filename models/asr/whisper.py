"""Whisper as a `Recogniser`. Heard apart, clips of one voice share a window, for less cost and fewer errors."""

from collections.abc import Iterator, Sequence
from itertools import chain

from asd_stream.models.asr.recogniser import Clip, TimedWord
from asd_stream.models.asr.whisper_network import GAP_S, WhisperNetwork, Window
from asd_stream.models.audio import Floats, to_samples
from asd_stream.models.identity import ModelIdentity

_SHARED_WINDOW_S = 11


class Whisper:
    """Decides which clips the network hears together."""

    engine, doubtful_below = "whisper", 0.75

    def __init__(self, network: WhisperNetwork) -> None:
        self.network, checkpoint = network, network.checkpoint
        self.identity = ModelIdentity(name=checkpoint.name, revision=checkpoint.revision, device=network.device)
        self.stretch_s = min(27.0, max(22.0, network.window_s))  # A second costs the encoder more in a longer one.

    def knows(self, language: str) -> bool:
        return self.network.multilingual or language == "en"

    def connected(self, stretches: Sequence[Floats], language: str) -> list[list[TimedWord]]:
        return self.network.connected(stretches, language)

    def apart(self, clips: Sequence[Clip], earlier: Sequence[Clip], language: str) -> list[list[TimedWord]]:
        context = [*clips, *reversed(earlier)]
        packs = list(_packed(list(clips), to_samples(max(_SHARED_WINDOW_S, self.network.window_s - 2))))
        windows = [
            Window(
                [each.audio for each in pack],
                [each.audio for each in _likest_first(context, pack[-1]) if each not in pack],
            )
            for pack in packs
        ]
        words = dict(zip(chain(*packs), self.network.apart(windows, language), strict=True))
        return [words[clip] for clip in clips]


def _packed(clips: list[Clip], window: int) -> Iterator[list[Clip]]:
    """Fill each window with the earliest clip left, then with those that fit and sound most like it."""
    while clips:
        pack: list[Clip] = []
        room = window
        for clip in (clips[0], *_likest_first(clips[1:], clips[0])):
            needed = len(clip.audio) + to_samples(GAP_S)
            if not pack or needed <= room:
                pack.append(clip)
                room -= needed
        yield pack
        clips = [clip for clip in clips if clip not in pack]


def _likest_first(clips: Sequence[Clip], to: Clip) -> list[Clip]:
    return sorted(clips, key=lambda each: -float(each.voice @ to.voice))
