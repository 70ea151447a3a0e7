"""Load the models that settings name. Imports stand inside the functions, since they take seconds."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from asd_stream.models.checkpoints import PARAKEET
from asd_stream.models.errors import SettingsError
from asd_stream.models.identity import ModelIdentity
from asd_stream.models.voice.calibration import RoleCalibration
from asd_stream.streamer.settings import Settings

if TYPE_CHECKING:
    from asd_stream.models.asr.recogniser import Recogniser
    from asd_stream.models.asr.recognisers import Recognisers
    from asd_stream.models.score.model import ScoreModel
    from asd_stream.models.voice.age import AgeJudge
    from asd_stream.models.voice.embedders import Embedder
    from asd_stream.models.voice.model import VoiceModel
    from asd_stream.models.voice.pyannote import Pyannote

_SCREEN = "tiny"  # The Whisper that checks each segment's language.


@dataclass(frozen=True)
class Models:
    """Every model that the engine runs. They hold nothing of a session, so any number of sessions can share them."""

    voice: "VoiceModel"
    pyannote: "Pyannote"
    """These two are the segmenter's."""
    embedder: "Embedder"
    age_judge: "AgeJudge"
    recognisers: "Recognisers"
    score: "ScoreModel"

    @property
    def identities(self) -> dict[str, ModelIdentity]:
        speaker = ModelIdentity(name=self.embedder.name, revision=self.embedder.revision)
        return {**self.recognisers.identities, "speaker": speaker, **self.score.identities}

    @property
    def calibration(self) -> RoleCalibration:
        return RoleCalibration(embedding=self.embedder.calibration, age=self.age_judge.calibration)


def thread_count(settings: Settings) -> int:
    """The setting, or else the cores that this process may use: on a cluster, not all of the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or min(8, cores or 1)


def fetch_recognisers(settings: Settings) -> None:
    """Download and convert those that the cache lacks."""
    from asd_stream.models.asr.whisper_checkpoint import whisper_checkpoint

    asr = settings.asr
    if asr.model == PARAKEET or asr.second_opinion:
        from asd_stream.models.asr.parakeet import parakeet_checkpoint

        parakeet_checkpoint()
    for name in (_SCREEN, asr.fallback if asr.model == PARAKEET else asr.model):
        whisper_checkpoint(name)


def load_recognisers(settings: Settings) -> "Recognisers":
    """Two workers with half the threads each: a second thread hardly speeds up one decoding."""
    from asd_stream.models.asr.recognisers import Recognisers
    from asd_stream.models.asr.whisper import Whisper
    from asd_stream.models.asr.whisper_checkpoint import whisper_checkpoint
    from asd_stream.models.asr.whisper_network import WhisperNetwork

    asr, threads = settings.asr, thread_count(settings)
    workers = min(2, threads)

    @cache
    def network(name: str) -> WhisperNetwork:
        options = {"threads": threads, "workers": workers, "beam": asr.beam}
        return WhisperNetwork(whisper_checkpoint(name), device=settings.device, window_s=asr.window_s, **options)

    asked = network(asr.fallback if asr.model == PARAKEET else asr.model)
    general = asked if asked.multilingual else network(asr.fallback)
    if not general.multilingual:
        raise SettingsError(f"asr.fallback = '{asr.fallback}' knows only English. Name a multilingual Whisper.")
    preferred: list[Recogniser] = [Whisper(each) for each in dict.fromkeys([asked, general])]
    multilingual = preferred[-1]
    if asr.model == PARAKEET or asr.second_opinion:
        from asd_stream.models.asr.parakeet import Parakeet, parakeet_checkpoint

        preferred.insert(asr.model != PARAKEET, Parakeet(parakeet_checkpoint(), threads=threads // workers))
    screen = network(_SCREEN).languages
    return Recognisers(preferred, multilingual, screen, general.languages, asr.second_opinion, workers, asked.gpu_fault)


def load_score(name: str, threads: int) -> "ScoreModel":
    """Sessions, review, batch and evaluation all load their score model here. `threads` are for its BERT."""
    import torch

    from asd_stream.models.score.model import read_score_model

    torch.set_num_threads(1)  # Its networks are small, and more threads would only spin against the others.
    return read_score_model(name, threads=threads)


def load_models(settings: Settings) -> Models:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # Spectra round differently with more threads, which can change a doubtful word.
    fetch_recognisers(settings)  # Ctrl-C could not end a first download in the executor's thread.
    with ThreadPoolExecutor(1) as loader:
        recognisers = loader.submit(load_recognisers, settings)
        from asd_stream.models.voice.age import BundledAgeJudge
        from asd_stream.models.voice.embedders import load_embedder
        from asd_stream.models.voice.model import VoiceModel
        from asd_stream.models.voice.pyannote import Pyannote

        score = load_score(settings.score.model, max(1, thread_count(settings) // 2))
        voice = VoiceModel()
        embedder = load_embedder(settings.speaker.model, voice)
        import opensmile  # noqa: F401  Or the first utterance would wait for it.

        return Models(voice, Pyannote(), embedder, BundledAgeJudge(), recognisers.result(), score)
