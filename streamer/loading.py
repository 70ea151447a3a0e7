"""Load the models that settings name, once, for any number of sessions."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from asd_stream.streamer.settings import Settings

if TYPE_CHECKING:
    from asd_stream.models.asr.whisper_network import Whisper
    from asd_stream.models.score.model import ScoreModel
    from asd_stream.models.voice.embedders import SpeakerModel
    from asd_stream.models.voice.model import VoiceModel


@dataclass(frozen=True)
class Models:
    whisper: "Whisper"
    voice: "VoiceModel"
    speaker: "SpeakerModel"
    score: "ScoreModel"

    @property
    def revisions(self) -> dict[str, dict[str, str]]:
        checkpoint = self.whisper.checkpoint
        return {
            "asr": {"name": checkpoint.name, "revision": checkpoint.revision, "device": self.whisper.device},
            "speaker": {"name": self.speaker.name, "revision": self.speaker.revision},
            **self.score.revisions,
        }


def thread_count(settings: Settings) -> int:
    """A cluster's job may be allowed only some of the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or min(8, cores or 1)


def load_whisper(settings: Settings) -> "Whisper":
    """Two workers with half the threads each: a second thread hardly speeds up one decoding."""
    from asd_stream.models.asr.whisper_network import Whisper, whisper_checkpoint

    asr, threads = settings.asr, thread_count(settings)
    return Whisper(
        whisper_checkpoint(asr.model),
        device=settings.device,
        threads=threads,
        workers=min(2, threads),
        window_s=asr.window_s,
        beam=asr.beam,
    )


def load_models(settings: Settings) -> Models:
    """The imports are here since they take seconds, and a microphone is recording meanwhile."""
    from threadpoolctl import threadpool_limits

    from asd_stream.models.asr.whisper_network import whisper_checkpoint

    threadpool_limits(1, "blas")  # More threads round the spectra otherwise, which is enough to change a doubtful word.
    whisper_checkpoint(settings.asr.model)  # A first download stays on this thread, where Ctrl-C reaches it.
    with ThreadPoolExecutor(1) as loader:
        whisper = loader.submit(load_whisper, settings)
        import torch

        from asd_stream.models.score.model import load_score_model
        from asd_stream.models.voice.embedders import load_speaker_model
        from asd_stream.models.voice.model import VoiceModel

        torch.set_num_threads(1)  # Its networks are small, and more threads would only spin against Whisper's.
        speaker = load_speaker_model(settings.speaker.model)
        score = load_score_model(settings.score.model, threads=max(1, thread_count(settings) // 2))
        import opensmile  # noqa: F401  Or the first utterance would wait for it.

        return Models(whisper.result(), VoiceModel(), speaker, score)
