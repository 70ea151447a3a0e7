"""Train a site's ProtoNet on its labelled sessions, and say how well that works on participants left out."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from asd_stream.models.errors import InputError
from asd_stream.models.voice.embedders import Embedder, SiteEmbedder
from asd_stream.offline.formats.reading import SUFFIXES, ReadOptions
from asd_stream.offline.speakers.evaluation import ScoreTable, evaluate
from asd_stream.offline.speakers.labelled import by_session, by_transcript, transcript_beside
from asd_stream.offline.speakers.training import SHOTS, LabelledSession, train_protonet
from asd_stream.streamer.participants import Spellings
from asd_stream.streamer.storage.folder import SessionFolder, is_session


def train_site_model(
    inputs: Sequence[Path], out: Path, encoder: Embedder, reading: ReadOptions, say: Callable[[str], None]
) -> ScoreTable:
    if isinstance(encoder, SiteEmbedder):
        raise InputError(
            f"{encoder.name} is a ProtoNet already. Train on the bundled x-vectors or a SpeechBrain model."
        )
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is in use. Give another --out.")
    sessions, spellings = [], Spellings()
    for path in dict.fromkeys(found for each in inputs for found in _sessions(each)):
        session = _labelled_session(path, encoder, reading, spellings)
        enough = min(len(session.child), len(session.adult)) > SHOTS
        sessions += [session] if enough else []
        say(f"{path}: {len(session.child)} child and {len(session.adult)} adult{'' if enough else ', too few to use'}")
    participants = sorted({session.participant for session in sessions})
    if len(participants) < 2:
        raise InputError(f"Training needs sessions of two or more participants, with over {SHOTS} utterances a role.")
    torch.manual_seed(0)
    say("Evaluating on participants left out in turn.")
    table = evaluate(sessions)
    out.mkdir(0o700, parents=True, exist_ok=True)
    SiteEmbedder.save(
        out,
        train_protonet(sessions),
        encoder,
        {"participants": participants, "sessions": len(sessions), "results": table},
    )
    return table


def _sessions(path: Path) -> Iterator[Path]:
    """Session folders, and recordings that have a transcript."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if path.is_file() or is_session(path):
        yield path
        return
    for each in sorted(path.iterdir()):
        recording = each.is_file() and each.suffix.lower() not in SUFFIXES and transcript_beside(each)
        if not each.name.startswith(".") and (recording or each.is_dir()):
            yield from _sessions(each)


def _labelled_session(path: Path, encoder: Embedder, reading: ReadOptions, spellings: Spellings) -> LabelledSession:
    if path.is_dir():
        folder = SessionFolder.open(path)
        samples, participant = by_session(folder), folder.read().facts.participant
    elif transcript := transcript_beside(path):
        samples, participant = by_transcript(path, transcript, reading), None
    else:
        raise InputError(f"{path} has no transcript of the same name beside it, such as {path.stem}.csv.")
    xvectors = [(sample.role, encoder.xvector(sample.voice)) for sample in samples]
    child, adult = (
        torch.tensor(np.array([each for role, each in xvectors if role == wanted])) for wanted in ("child", "adult")
    )
    return LabelledSession(spellings.of(participant or path.stem), child, adult)
