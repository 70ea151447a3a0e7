"""Whisper on CTranslate2, at a fraction of the cost of its 30 s window.

The encoder hears a window no longer than the speech, and the decoder reads its output followed by a little encoded
silence, without which it does not stop. For a clip that is heard apart, the window is filled with other speech, which
tells the encoder more about the voice than padding does, and the decoder reads only the clip's part.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from asd_stream.models.asr.cuda import load_cublas
from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.models.asr.whisper_words import STEPS_PER_S, timed_words, without_loop
from asd_stream.models.audio import RATE, Floats
from asd_stream.models.checkpoints import Checkpoint, cached
from asd_stream.models.errors import DeviceError, ModelError, first_line

FULL_WINDOW_S = 30
GAP_S = 0.6  # Between the clips of a window. With less, the words of one stray into the next.
_HOP = 160
_STEP = RATE // STEPS_PER_S  # The samples in one step of the encoder's output.
_GAP = round(GAP_S * STEPS_PER_S)
_SILENCE = 100  # The fewest steps of it that follow a clip.
_LANGUAGE_S = 6
_PADDED_S = 10  # A window that speech does not fill must be this long to be heard well.
_RETRY_PADDING_S = 12  # A decoding that runs on is tried again as stock Whisper would hear it: alone, before silence.
_STEPS_AT_ONCE = 2600  # Of the encoder's output, in one decoding. With `small`, each takes 74 KB.
_MOST_TOKENS = 220
_GUESSED = 0.15  # If no word is as likely as this, Whisper is spelling out a noise.


@dataclass(frozen=True)
class Window:
    """The audio that the encoder hears at once."""

    clips: Sequence[Floats]
    """Of at most 28 s in all, with their gaps."""
    context: Sequence[Floats] = ()
    """Other speech, best by the same voice, to fill what is left. It is not transcribed."""


_Decoded = tuple[list[TimedWord], bool]  # A clip's words, and whether decoding ran on past the speech.


class WhisperNetwork:
    """The encoder and decoder, which give each clip of a window its words. `Whisper` chooses the windows."""

    def __init__(
        self, checkpoint: Checkpoint, *, device: str, threads: int, window_s: float, beam: int, workers: int = 1
    ) -> None:
        """Up to `workers` calls can run at once. They share the threads and the weights."""
        self.checkpoint, self.window_s, self.workers = checkpoint, window_s, workers
        self._beam = beam
        self.gpu_fault: str | None = None
        """Why a GPU that was found is not used."""
        self._vocabulary = tokenizers.Tokenizer.from_file(str(self.checkpoint.folder / "tokenizer.json"))
        self._tokenizer, self._suppressed = cache(self._new_tokenizer), cache(self._new_suppressed)
        self._load_on_best(device, threads)
        silence = cached(checkpoint.name, f"silence-{checkpoint.revision}", self._save_silence)
        self._silence = np.load(silence.folder / "encoded.npy")

    def _load_on_best(self, device: str, threads: int) -> None:
        if device == "cuda" or (device == "auto" and ctranslate2.get_cuda_device_count()):
            advice = None
            try:
                advice = load_cublas()
                self._load("cuda", threads)
                self._encode(np.zeros(RATE, np.float32), 1)  # Only a run shows whether a library is missing.
                return
            except (OSError, RuntimeError, ValueError) as error:
                self.gpu_fault = first_line(error).rstrip(".") + (f". Run {advice}" if advice else "")
                if device == "cuda":
                    raise DeviceError(f"Whisper cannot run on a GPU: {self.gpu_fault}. Or use --device cpu.") from None
        try:
            self._load("cpu", threads)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Cannot load '{self.checkpoint.name}' as a Whisper model: {first_line(error)}.") from None

    def _load(self, device: str, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(
            str(self.checkpoint.folder),
            device,
            compute_type="int8",
            inter_threads=self.workers + 1,  # So that first words never queue behind a second pass.
            intra_threads=threads // self.workers,
        )
        self._extractor = FeatureExtractor(feature_size=self._model.n_mels)
        self.device, self.multilingual = device, bool(self._model.is_multilingual)

    def _save_silence(self, target: Path) -> str:
        """Encode silence once, for use after every clip.

        It is taken from behind a voice-like buzz, since the encoder treats a wholly silent window differently.
        """
        time = np.arange(3 * RATE) / RATE
        phase = 2 * np.pi * (130 * time + 8 * np.sin(3 * time))
        buzz = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 30)) * np.sin(4 * np.pi * time) ** 2
        sound = (buzz / 20 + np.random.default_rng(0).normal(0, 0.002, len(time))).astype(np.float32)
        target.mkdir()
        np.save(target / "encoded.npy", self._encode(sound, FULL_WINDOW_S)[8 * STEPS_PER_S :])
        return self.checkpoint.revision

    def _new_tokenizer(self, language: str) -> Any:
        if language == "yue" and self._vocabulary.token_to_id("<|yue|>") is None:
            language = "zh"  # Before large-v3, Whisper learnt Cantonese under this code.
        return Tokenizer(self._vocabulary, self.multilingual, "transcribe", language)

    def _new_suppressed(self, language: str) -> list[int]:
        """Whisper's usual list of symbols, and digits, so that numbers are written as they were said."""
        tokenizer, pieces = self._tokenizer(language), self._vocabulary.get_vocab().items()
        digits = [id_ for piece, id_ in pieces if id_ < tokenizer.eot and re.search("[0-9$%]", piece)]
        return [*get_suppressed_tokens(tokenizer, [-1]), *digits]

    def languages(self, audio: Floats) -> dict[str, float]:
        """The probability of each, from the first seconds."""
        encoded = self._encode(audio, _LANGUAGE_S)
        [found] = self._model.detect_language(self._followed_by_silence([encoded]))
        return {token.strip("<|>"): probability for token, probability in found}

    def connected(self, stretches: Sequence[Floats], language: str) -> list[list[TimedWord]]:
        parts = [self._encode(each, max(_PADDED_S, self.window_s, len(each) / RATE + GAP_S)) for each in stretches]
        # Made to write timestamps, Whisper passes over far fewer phrases.
        decoded = self._decode(parts, stretches, language, tokens_per_s=8, timed=True)
        return [without_loop(words) if ran_on else words for words, ran_on in decoded]

    def apart(self, windows: Sequence[Window], language: str) -> list[list[TimedWord]]:
        """The words of each clip of each window, timed from the clip's start."""
        places = [(window, at) for window in windows for at in range(len(window.clips))]
        tries = self._try(windows, language)
        # A clip is heard best at the start of a window, so one that went wrong elsewhere gets that place.
        again = [index for index, (words, ran_on) in enumerate(tries) if places[index][1] and (ran_on or not words)]
        alone = [_led_by(*places[index]) for index in again]
        for index, second_try in zip(again, self._try(alone, language), strict=True):
            tries[index] = second_try
        results = []
        for (window, at), (words, ran_on) in zip(places, tries, strict=True):
            if ran_on:
                whole = self._encode(window.clips[at], len(window.clips[at]) / RATE + _RETRY_PADDING_S)
                [(words, ran_on)] = self._decode([whole], [window.clips[at]], language, tokens_per_s=30)
            results.append(without_loop(words) if ran_on else words)
        return results

    def _try(self, windows: Sequence[Window], language: str) -> list[_Decoded]:
        clips = [clip for window in windows for clip in window.clips]
        parts = [part for window in windows for part in self._parts(window)]
        left = sorted(range(len(clips)), key=lambda at: -len(clips[at]))
        decoded: dict[int, _Decoded] = {}
        while left:
            batches = math.ceil(len(left) / max(1, _STEPS_AT_ONCE // (len(parts[left[0]]) + _SILENCE)))
            batch, left = left[: len(left) // batches], left[len(left) // batches :]
            results = self._decode([parts[at] for at in batch], [clips[at] for at in batch], language, tokens_per_s=12)
            decoded.update(zip(batch, results, strict=True))
        return [decoded[at] for at in range(len(clips))]

    def _parts(self, window: Window) -> list[Floats]:
        """For each clip, the encoder's output from its start into the gap after it."""
        spaced = [np.pad(clip, (0, -len(clip) % _STEP + _GAP * _STEP)) for clip in window.clips]
        edges = list(accumulate((len(clip) // _STEP for clip in spaced), initial=0))
        audio, seconds = np.concatenate([*spaced, *window.context]), max(self.window_s, edges[-1] / STEPS_PER_S)
        encoded = self._encode(audio, seconds if len(audio) >= self.window_s * RATE else max(seconds, _PADDED_S))
        return [encoded[start : end - _GAP // 2] for start, end in pairwise(edges)]

    def _encode(self, audio: Floats, seconds: float) -> Floats:
        """(steps, width). One window at a time: several outgrow a CPU's cache, and take twice as long."""
        frames = math.ceil(5 * min(FULL_WINDOW_S, seconds)) * RATE // _HOP // 5
        spectra = self._extractor(audio[: frames * _HOP], padding=4 * _HOP)[:, :frames]
        silent = max(-1.5, spectra.max() - 2)  # What the extractor makes of silence, without the transforms.
        features = np.full((1, len(spectra), frames), silent, np.float32)
        features[0, :, : spectra.shape[1]] = spectra
        encoded = self._model.encode(ctranslate2.StorageView.from_array(features), to_cpu=True)
        return np.array(encoded, np.float32).squeeze(0)

    def _followed_by_silence(self, parts: Sequence[Floats]) -> Any:
        # A multiple of 25, since an output as long as there are mel bands would be taken for raw features.
        steps = math.ceil((max(map(len, parts)) + _SILENCE) / 25) * 25
        picks = (np.linspace(0, len(self._silence) - 1, steps - len(part), dtype=int) for part in parts)
        rows = [np.concatenate([part, self._silence[picked]]) for part, picked in zip(parts, picks, strict=True)]
        return ctranslate2.StorageView.from_array(np.stack(rows))

    def _decode(
        self, parts: Sequence[Floats], clips: Sequence[Floats], language: str, *, tokens_per_s: int, timed: bool = False
    ) -> list[_Decoded]:
        tokenizer = self._tokenizer(language)
        caps = [min(_MOST_TOKENS, 10 + math.ceil(tokens_per_s * len(clip) / RATE)) for clip in clips]
        encoded = self._followed_by_silence(parts)
        results = self._model.generate(
            encoded,
            [[*tokenizer.sot_sequence, *[tokenizer.no_timestamps] * (not timed)]] * len(clips),
            beam_size=self._beam,
            max_length=2 * max(caps),  # CTranslate2 yields at most half of this.
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed(language),
        )
        texts = [[token for token in result.sequences_ids[0] if token < tokenizer.eot] for result in results]
        frames = [max(16, len(clip) // _HOP) for clip in clips]
        alignments = self._model.align(encoded, tokenizer.sot_sequence, [text or [0] for text in texts], frames)
        decoded = []
        for result, text, alignment, cap in zip(results, texts, alignments, caps, strict=True):
            silent = not text or (result.no_speech_prob > 0.6 and result.scores[0] < -1)
            words = [] if silent else timed_words(tokenizer, text, alignment)
            words = words if any(word.probability >= _GUESSED for word in words) else []
            # Words that were never said have nowhere to go, and pile up on one instant.
            piled = any(late.end_s - early.start_s < 0.1 for early, late in zip(words, words[3:], strict=False))
            decoded.append((words, bool(words) and (len(text) >= cap or piled)))
        return decoded


def _led_by(window: Window, at: int) -> Window:
    """A window that begins with this clip, and has the others only as context."""
    return Window([window.clips[at]], [*window.clips[:at], *window.clips[at + 1 :], *window.context])
