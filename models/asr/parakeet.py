"""NVIDIA's Parakeet, a token-and-duration transducer (Xu et al. 2023), in int8 on ONNX Runtime."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import regex
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from scipy import fft, special

from asd_stream.models.asr.recogniser import Clip, TimedWord
from asd_stream.models.audio import RATE, Floats
from asd_stream.models.checkpoints import PARAKEET, PARAKEET_REPOSITORY, Checkpoint, cached, download
from asd_stream.models.errors import ModelError, first_line
from asd_stream.models.identity import ModelIdentity

_IN_LATIN = "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv"
SCRIPTS = dict.fromkeys(_IN_LATIN.split(), "Latin") | dict.fromkeys(("bg", "ru", "uk"), "Cyrillic") | {"el": "Greek"}
"""The languages that it knows, and how each is written."""

_HOP, _SPECTRUM = 160, 512
_WINDOW = np.pad(np.hanning(400), 56).astype(np.float32)
_MELS = FeatureExtractor.get_mel_filters(RATE, _SPECTRUM, 128).astype(np.float32)
_STEP_S = 0.08  # Of the encoder's output.


def parakeet_checkpoint() -> Checkpoint:
    return cached(PARAKEET, PARAKEET_REPOSITORY, _download_and_convert)


class Parakeet:
    """It writes um, uh and false starts. It cannot be told the language, so it is only kept to that one's script."""

    engine, stretch_s, doubtful_below = PARAKEET, 26.0, 0.9

    def __init__(self, checkpoint: Checkpoint, *, threads: int) -> None:
        """`threads` are for each call."""
        self.identity = ModelIdentity(name=checkpoint.name, revision=checkpoint.revision, device="cpu")
        folder, options = checkpoint.folder, onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Each of the parts would otherwise keep memory of its own, and threads that spin while the next one runs.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            *self._encoder, self._predictor, self._joint = (
                onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
                for path in (*sorted(folder.glob("encoder-*.onnx")), folder / "predictor.onnx", folder / "joint.onnx")
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"Cannot load Parakeet: {first_line(error)}. Delete {folder}.") from error
        self._config = json.loads((folder / "config.json").read_bytes())
        vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        pieces = (vocabulary.id_to_token(id_) or "<none>" for id_ in range(self._config["vocab_size"]))
        self._pieces = [each.replace("▁", " ") for each in pieces]
        self._penalties = cache(self._new_penalties)

    def knows(self, language: str) -> bool:
        return language in SCRIPTS

    def connected(self, stretches: Sequence[Floats], language: str) -> list[list[TimedWord]]:
        return [self._words(audio, language) for audio in stretches]

    def apart(self, clips: Sequence[Clip], earlier: Sequence[Clip], language: str) -> list[list[TimedWord]]:
        return [self._words(clip.audio, language) for clip in clips]

    def _words(self, audio: Floats, language: str) -> list[TimedWord]:
        steps = _spectra(audio)[None]
        for part in self._encoder:
            [steps] = part.run(None, {"steps": steps})
        return _joined(self._decoded(steps, self._penalties(SCRIPTS[language])))

    def _new_penalties(self, script: str) -> Floats:
        """Rules out other scripts, control tokens, and digits, so that numbers are written as they were said."""
        barred = regex.compile(rf"[\p{{L}}--\p{{{script}}}]|[\d<%$€£]", regex.V1)
        penalties = np.array([-np.inf if barred.search(piece) else 0 for piece in self._pieces], np.float32)
        penalties[self._config["blank_token_id"]] = 0
        return penalties

    def _decoded(self, steps: Floats, penalties: Floats) -> Iterator[TimedWord]:
        """Greedy decoding, in which each token says how many steps to pass over. Gives pieces of words."""
        config, at, said_here = self._config, 0, 0
        blank, size = config["blank_token_id"], config["vocab_size"]
        start = np.zeros((config["num_decoder_layers"], 1, config["decoder_hidden_size"]), np.float32)
        predicted, hidden, cell = self._predictor.run(None, {"token": [[blank]], "hidden": start, "cell": start})
        while at < steps.shape[1]:
            [[[scores]]] = self._joint.run(None, {"predicted": predicted, "step": steps[:, at : at + 1]})
            token, passed = int((scores[:size] + penalties).argmax()), config["durations"][scores[size:].argmax()]
            if token != blank:
                probability = float(special.softmax(scores[:size] + penalties)[token])
                yield TimedWord(self._pieces[token], at * _STEP_S, (at + max(1, passed)) * _STEP_S, probability)
                inputs = {"token": [[token]], "hidden": hidden, "cell": cell}
                predicted, hidden, cell = self._predictor.run(None, inputs)
            said_here = 0 if passed or token == blank else (said_here + 1) % config["max_symbols_per_step"]
            at += passed or not said_here


def _spectra(audio: Floats) -> Floats:
    """(frames, bands): log mel spectra, with each band standardised, as the network was trained on."""
    emphasised = np.pad(np.append(audio[:1], audio[1:] - 0.97 * audio[:-1]), _SPECTRUM // 2)
    frames = np.lib.stride_tricks.sliding_window_view(emphasised, _SPECTRUM)[::_HOP]
    spectra = np.log(np.square(np.abs(fft.rfft(frames * _WINDOW))) @ _MELS.T + 2**-24)
    return np.asarray((spectra - spectra.mean(0)) / (spectra.std(0) + 1e-5), np.float32)


def _joined(pieces: Iterator[TimedWord]) -> list[TimedWord]:
    """Pieces into words. A word is as likely as its least likely piece, and punctuation only adds to its text."""
    words: list[TimedWord] = []
    for piece in pieces:
        if not words or piece.text.startswith(" "):
            words.append(piece)
            continue
        word = replace(words[-1], text=words[-1].text + piece.text)
        if any(map(str.isalpha, piece.text)):
            word = replace(word, end_s=piece.end_s, probability=min(word.probability, piece.probability))
        words[-1] = word
    return [word for word in words if any(map(str.isalpha, word.text))]


def _download_and_convert(target: Path) -> str:
    print(f"Downloading {PARAKEET_REPOSITORY} (2.5 GB) and converting it to int8, once.", file=sys.stderr)
    source = download(PARAKEET_REPOSITORY, ["*.json", "model.safetensors"])
    # In a process of its own, so that the exporter's memory is given back before a session begins.
    command = [sys.executable, "-P", "-m", "asd_stream.models.asr.parakeet_conversion", str(source), str(target)]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise ModelError(done.stderr.strip().rpartition("\n")[2] or "the conversion was stopped")
    return source.name
