"""Whisper as a `Recogniser`. Clips of one voice share a window, which costs less and makes fewer errors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from asd_stream.models.asr.recogniser import Clip, ConnectedSpeech, TimedWord
from asd_stream.models.asr.whisper_network import GAP_S, WhisperNetwork, Window
from asd_stream.models.asr.whisper_repetition import cut_at_pauses, is_better_count, may_be_miscounted
from asd_stream.models.audio import RATE, Floats, to_samples
from asd_stream.models.identity import ModelIdentity

_SHARED_WINDOW_S = 11
_LONGEST_CLIP = to_samples(27)  # Whisper would drop the end of a longer one.


class Whisper:
    """Decides which clips the network hears together, and hears a clip again where it may have miscounted."""

    def __init__(self, network: WhisperNetwork) -> None:
        self.network, self.workers = network, network.workers
        checkpoint = network.checkpoint
        self.identity = ModelIdentity(name=checkpoint.name, revision=checkpoint.revision, device=network.device)

    def likeliest_language(self, audio: Floats) -> tuple[str, float]:
        return self.network.likeliest_language(audio)

    def transcribe(self, speech: ConnectedSpeech, language: str) -> list[TimedWord]:
        starts = {
            piece: start + offset
            for clip, start in zip(speech.clips, speech.starts, strict=True)
            for piece, offset in _short_enough(clip).items()
        }
        context = [*starts, *reversed(speech.earlier)]
        words = self._words(starts, context, language)
        for clip, start in starts.items():
            plain = _plain(words[clip])
            if may_be_miscounted(plain, clip.voiced_s) and len(pieces := cut_at_pauses(clip, len(set(plain)))) > 1:
                by_piece = self._words({piece: start + offset for piece, offset in pieces.items()}, context, language)
                again = [word for piece in pieces for word in by_piece[piece]]
                words[clip] = again if is_better_count(plain, _plain(again)) else words[clip]
        return [word for clip in starts for word in words[clip]]

    def _words(self, starts: Mapping[Clip, int], context: list[Clip], language: str) -> dict[Clip, list[TimedWord]]:
        """Each clip's words, given the sample of the connected audio at which each clip begins."""
        packs = list(_packed(list(starts), to_samples(max(_SHARED_WINDOW_S, self.network.window_s - 2))))
        windows = [
            Window(
                [each.audio for each in pack],
                [each.audio for each in _likest_first(context, pack[-1]) if each not in pack],
            )
            for pack in packs
        ]
        timed = zip(chain(*packs), self.network.transcribe(windows, language), strict=True)
        return {clip: [_placed(word, clip, starts[clip]) for word in words] for clip, words in timed}


def _short_enough(clip: Clip) -> dict[Clip, int]:
    """The clip, or pieces of it and their offsets. Each is cut at the quietest tenth of a second 13 to 26 s in."""
    if len(clip.audio) <= _LONGEST_CLIP:
        return {clip: 0}
    step, earliest, latest, cuts = RATE // 10, 13 * RATE, 26 * RATE, [0]
    while len(rest := clip.audio[cuts[-1] :]) > _LONGEST_CLIP:
        quietest = int(np.square(rest[earliest:latest]).reshape(-1, step).sum(1).argmin())
        cuts.append(cuts[-1] + earliest + step * quietest + step // 2)
    spans = pairwise([*cuts, len(clip.audio)])
    return {Clip(clip.audio[start:end], slice(0, end - start), clip.voice): start for start, end in spans}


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


def _placed(word: TimedWord, clip: Clip, clip_start: int) -> TimedWord:
    """Time a word from the start of the connected audio. It stays inside its clip, or the next would claim it."""
    start, end = (
        clip_start + min(max(to_samples(at_s), clip.speech.start), clip.speech.stop - 1)
        for at_s in (word.start_s, word.end_s)
    )
    return replace(word, start_s=start / RATE, end_s=end / RATE)


def _plain(words: Sequence[TimedWord]) -> list[str]:
    return [word.text.strip(" ,.!?，。！？、").lower() for word in words]
