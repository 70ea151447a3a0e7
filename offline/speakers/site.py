"""Train a site's ProtoNet on its labelled sessions, and say how well that works on participants left out."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from asd_stream.models.errors import InputError
from asd_stream.models.voice.embedders import SiteModel, SpeakerModel
from asd_stream.models.voice.model import VoiceModel
from asd_stream.offline.formats.reading import SUFFIXES, ReadOptions
from asd_stream.offline.speakers.evaluation import ScoreTable, evaluate
from asd_stream.offline.speakers.labelled import by_session, by_transcript, transcript_beside
from asd_stream.offline.speakers.training import SHOTS, LabelledSession, train_protonet
from asd_stream.streamer.storage.folder import SessionFolder


def train_site_model(
    inputs: Sequence[Path], out: Path, encoder: SpeakerModel, reading: ReadOptions, say: Callable[[str], None]
) -> ScoreTable:
    if isinstance(encoder, SiteModel):
        raise InputError(
            f"{encoder.name} is a ProtoNet already. Train on the bundled x-vectors or a SpeechBrain model."
        )
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is in use. Give another --out.")
    model, tasks = VoiceModel(), []
    for path in dict.fromkeys(found for each in inputs for found in _sessions(each)):
        task = _task(path, encoder, model, reading)
        enough = min(len(task.child), len(task.adult)) > SHOTS
        tasks += [task] if enough else []
        say(f"{path}: {len(task.child)} child and {len(task.adult)} adult{'' if enough else ', too few to use'}")
    participants = sorted({task.participant for task in tasks})
    if len(participants) < 2:
        raise InputError(f"Training needs sessions of two or more participants, with over {SHOTS} utterances a role.")
    torch.manual_seed(0)
    say("Evaluating on participants left out in turn.")
    table = evaluate(tasks)
    out.mkdir(0o700, parents=True, exist_ok=True)
    SiteModel.save(
        out, train_protonet(tasks), encoder, {"participants": participants, "sessions": len(tasks), "results": table}
    )
    return table


def _sessions(path: Path) -> Iterator[Path]:
    """Session folders, and recordings that have a transcript."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if path.is_file() or SessionFolder(path).description():
        yield path
        return
    for each in sorted(path.iterdir()):
        recording = each.is_file() and each.suffix.lower() not in SUFFIXES and transcript_beside(each)
        if not each.name.startswith(".") and (recording or each.is_dir()):
            yield from _sessions(each)


def _task(path: Path, encoder: SpeakerModel, model: VoiceModel, reading: ReadOptions) -> LabelledSession:
    if path.is_dir():
        folder = SessionFolder.open(path)
        samples, participant = by_session(folder, model), folder.read().facts.participant
    elif transcript := transcript_beside(path):
        samples, participant = by_transcript(path, transcript, reading, model), None
    else:
        raise InputError(f"{path} has no transcript of the same name beside it, such as {path.stem}.csv.")
    xvectors = [(sample.role, encoder.xvector(sample.audio, sample.xvector)) for sample in samples]
    child, adult = (
        torch.tensor(np.array([each for role, each in xvectors if role == wanted])) for wanted in ("child", "adult")
    )
    return LabelledSession(participant or path.stem, child, adult)
