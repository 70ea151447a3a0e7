"""Whisper on CTranslate2, with an encoder window only as long as the speech needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.checkpoints import Checkpoint, converted
from asd_stream.models.errors import DeviceError, ModelError, first_line

SIZES = {"tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"}
FULL_WINDOW_S = 30
MARGIN_S = 2  # With less silence after the speech, decoding tends not to stop.
_HOP = 160
_STEPS_PER_S = 50
_MOST_TOKENS = 220


@dataclass(frozen=True)
class TimedWord:
    text: str
    start_s: float
    end_s: float
    probability: float


def whisper_checkpoint(name: str) -> Checkpoint:
    """A size, a hub name or a folder."""
    return converted(f"openai/whisper-{name}" if name.removesuffix(".en") in SIZES else name)


class Whisper:
    def __init__(self, checkpoint: Checkpoint, *, device: str, threads: int, window_s: float, beam: int) -> None:
        self.checkpoint = checkpoint
        self._window_s, self._beam = window_s, beam
        self._vocabulary = tokenizers.Tokenizer.from_file(str(self.checkpoint.folder / "tokenizer.json"))
        self._tokenizer = cache(self._new_tokenizer)
        if device == "cuda" or (device == "auto" and ctranslate2.get_cuda_device_count()):
            try:
                self._load("cuda", threads)
                # A GPU can be found and still lack cuBLAS or cuDNN, which only a run reveals.
                self._decode([np.zeros(RATE, np.float32)], "en", window_s, beam, tokens_per_s=1)
                return
            except (RuntimeError, ValueError) as error:
                if device == "cuda":
                    raise DeviceError(f"Whisper cannot run on a GPU: {first_line(error)}. Use --device cpu.") from None
        try:
            self._load("cpu", threads)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Cannot load '{checkpoint.name}' as a Whisper model: {first_line(error)}.") from None

    def _load(self, device: str, threads: int) -> None:
        folder = str(self.checkpoint.folder)
        self._model = ctranslate2.models.Whisper(folder, device, compute_type="int8", intra_threads=threads)
        self._extractor = FeatureExtractor(feature_size=self._model.n_mels)
        self.device, self.multilingual = device, bool(self._model.is_multilingual)

    def _new_tokenizer(self, language: str) -> Any:
        return Tokenizer(self._vocabulary, self.multilingual, "transcribe", language)

    def likeliest_language(self, audio: Floats) -> tuple[str, float]:
        if not self.multilingual:
            return "en", 1.0
        token, probability = self._model.detect_language(self._encode([audio], self._window_s))[0][0]
        return token.strip("<|>"), probability

    def transcribe(self, clips: Sequence[Floats], language: str) -> list[list[TimedWord]]:
        """The words of each clip, of at most 28 s, timed from its start."""
        results = []
        first_tries = self._decode(clips, language, self._window_s, self._beam, tokens_per_s=12)
        for clip, (words, ran_on) in zip(clips, first_tries, strict=True):
            if ran_on:
                [(words, ran_on)] = self._decode([clip], language, FULL_WINDOW_S, self._beam, tokens_per_s=30)
            results.append(without_loop(words) if ran_on else words)
        return results

    def _encode(self, clips: Sequence[Floats], window_s: float) -> Any:
        seconds = min(FULL_WINDOW_S, max(window_s, max(map(len, clips)) / RATE + MARGIN_S))
        features = np.empty((len(clips), self._model.n_mels, math.ceil(seconds) * RATE // _HOP), np.float32)
        for row, clip in zip(features, clips, strict=True):
            spectra = self._extractor(clip[: row.shape[1] * _HOP], padding=4 * _HOP)[:, : row.shape[1]]
            row[:] = max(-1.5, spectra.max() - 2)  # What the extractor makes of silence, without the transforms.
            row[:, : spectra.shape[1]] = spectra
        if self.device == "cuda" or len(clips) == 1:
            return self._model.encode(ctranslate2.StorageView.from_array(features))
        # A batch outgrows a CPU's cache, and takes twice as long as its clips one by one. Decoding gains from one.
        encoded = [np.array(self._model.encode(ctranslate2.StorageView.from_array(row[None]))) for row in features]
        return ctranslate2.StorageView.from_array(np.concatenate(encoded))

    def _decode(
        self, clips: Sequence[Floats], language: str, window_s: float, beam: int, *, tokens_per_s: int
    ) -> list[tuple[list[TimedWord], bool]]:
        """Each clip's words, and whether decoding ran on past the speech."""
        tokenizer = self._tokenizer(language)
        encoded = self._encode(clips, window_s)
        caps = [min(_MOST_TOKENS, 10 + math.ceil(tokens_per_s * len(clip) / RATE)) for clip in clips]
        results = self._model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]] * len(clips),
            beam_size=beam,
            max_length=2 * max(caps),  # CTranslate2 yields at most half of this.
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=_suppressed(tokenizer),
        )
        texts = [[token for token in result.sequences_ids[0] if token < tokenizer.eot] for result in results]
        frames = [max(16, len(clip) // _HOP) for clip in clips]
        alignments = self._model.align(encoded, tokenizer.sot_sequence, [text or [0] for text in texts], frames)
        decoded = []
        for result, text, alignment, cap in zip(results, texts, alignments, caps, strict=True):
            silent = not text or (result.no_speech_prob > 0.6 and result.scores[0] < -1)
            words = [] if silent else _timed_words(tokenizer, text, alignment)
            # Words that were never said have nowhere to go, and pile up on one instant.
            piled = any(late.end_s - early.start_s < 0.1 for early, late in zip(words, words[3:], strict=False))
            decoded.append((words, not silent and (len(text) >= cap or piled)))
        return decoded


def without_loop(words: list[TimedWord]) -> list[TimedWord]:
    """Of a decoding that ran on: drop what repeats earlier words faster than anyone could say them.

    A phrase that really is said again takes time, and stays.
    """
    kept: list[TimedWord] = []
    for index, word in enumerate(words):
        ahead = words[index : index + 3]
        hurried = ahead[-1].end_s - word.start_s < 0.08 * len(ahead)
        if not (hurried and any(word.text == earlier.text for earlier in kept)):
            kept.append(word)
    return kept


@cache
def _suppressed(tokenizer: Any) -> list[int]:
    return list(get_suppressed_tokens(tokenizer, [-1]))


@cache
def in_one_script(language: str) -> Callable[[str], str]:
    """Whisper flips between Simplified and Traditional characters, which would count one word as two."""
    if language != "zh":
        return str
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def _timed_words(tokenizer: Any, tokens: list[int], alignment: Any) -> list[TimedWord]:
    path = np.array(alignment.alignments)  # (steps, 2): a token's index and the encoder's step.
    onsets = path[np.minimum(np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)), len(path) - 1), 1] / _STEPS_PER_S
    written = in_one_script(tokenizer.language_code)
    words: list[TimedWord] = []
    first = 0
    for text, pieces in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
        last = first + len(pieces)
        if any(character.isalnum() for character in text):
            probability = float(np.mean(alignment.text_token_probs[first:last]))
            words.append(TimedWord(written(text), float(onsets[first]), float(onsets[last]), probability))
        elif words:
            words[-1] = replace(words[-1], text=words[-1].text + text)
        first = last
    return words
