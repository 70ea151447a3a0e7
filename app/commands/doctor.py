"""Check the models, the microphone, this computer's speed and the disk, before a session."""

import shutil
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from asd_stream.live import DEMO
from asd_stream.models.checkpoints import PARAKEET
from asd_stream.models.errors import AsdStreamError
from asd_stream.options.analysis import add_settings, settings_from

_TRIAL_S = 20
_LEAST_FREE_GB = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--input-device", metavar="NAME")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="where sessions will be saved")
    add_settings(parser)


def run(options: Namespace) -> int:
    print("Say a few sentences, from where the child will sit.", flush=True)
    failed = False
    for name, check in {"Microphone": _microphone, "Disk": _disk, "Models and speed": _speed}.items():
        try:
            good, finding = check(options)
        except AsdStreamError as error:
            good, finding = False, str(error)
        print(f"{'ok  ' if good else 'FAIL'}  {name}: {finding}", flush=True)
        failed |= not good
    return int(failed)


def _microphone(options: Namespace) -> tuple[bool, str]:
    import numpy as np

    from asd_stream.streamer.audio.microphone import Microphone
    from asd_stream.streamer.audio.reading import blocks_of

    microphone = Microphone(options.input_device, keep_audio=False, seconds=5)
    peak_db = 20 * np.log10(np.abs(np.concatenate([*blocks_of(microphone)])).max(initial=0) + 1e-5)
    finding = f"'{microphone.name}' peaked at {peak_db:.0f} dB."
    if peak_db < -40:
        return False, f"{finding} Check its mute switch, its permission and its gain."
    return (False, f"{finding} Lower its gain.") if peak_db > -0.2 else (True, finding)


def _disk(options: Namespace) -> tuple[bool, str]:
    folder = options.out.resolve()
    free_gb = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free / 1e9
    return free_gb >= _LEAST_FREE_GB, f"{free_gb:.1f} GB is free. An hour's session takes up to 0.3 GB."


def _speed(options: Namespace) -> tuple[bool, str]:
    from contextlib import closing

    from asd_stream.streamer.analysis import Analysis
    from asd_stream.streamer.asr.scheduling import Scheduler
    from asd_stream.streamer.audio.reading import blocks_of
    from asd_stream.streamer.audio.sources import FileSource, Span
    from asd_stream.streamer.engine import Engine
    from asd_stream.streamer.loading import load_models
    from asd_stream.streamer.storage.evidence import Evidence
    from asd_stream.streamer.storage.log import Log

    settings = settings_from(options)
    models = load_models(settings)
    with closing(Engine(models, settings, Analysis(Log(), Evidence()), channels=1, scheduler=Scheduler)) as engine:
        began = time.perf_counter()
        for samples in blocks_of(FileSource(Span(DEMO, 0, _TRIAL_S))):
            engine.push(samples)
        engine.finish()
    used, gpu_fault = models.recognisers.of("en").identity, models.recognisers.gpu_fault
    share = (time.perf_counter() - began) / _TRIAL_S
    finding = f"{used.name} on {used.device} needs {share:.0%} of real time."
    if gpu_fault:
        finding += f" A GPU was found, but cannot be used: {gpu_fault}."
    elif used.device == "cpu" and settings.device == "auto" and shutil.which("nvidia-smi"):
        cause = "Parakeet runs only on the CPU" if used.name == PARAKEET else "CUDA 12 finds no driver for it"
        finding += f" NVIDIA's GPU is not used: {cause}."
    return (True, finding) if share < 0.7 else (False, f"{finding} Words will come late; try --config light.")
