"""Score a stored session again, from its log and evidence alone."""

import hashlib
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.models.checkpoints import BUNDLED
from asd_stream.models.errors import InputError
from asd_stream.streamer.loading import thread_count
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel


def model_stamp(name: str, bundled: str = "") -> str:
    """What a model is known by without loading it: its files' content or, on the hub, its name."""
    folder = BUNDLED / bundled if name == "bundled" else Path(name).expanduser()
    if not folder.is_dir():
        return name
    return hashlib.sha256(
        "".join(file_digest(path) for path in sorted(folder.iterdir()) if path.is_file()).encode()
    ).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_score(settings: Settings) -> "ScoreModel":
    """The score model without the others."""
    import torch

    from asd_stream.models.score.model import load_score_model

    torch.set_num_threads(1)
    return load_score_model(settings.score.model, threads=thread_count(settings))


def rescore(folder: SessionFolder, model: "ScoreModel", stamp: str) -> SessionState:
    """The caller holds the folder's lock. Roles, words and corrections stay, and the log keeps earlier estimates."""
    from asd_stream.streamer.analysis import Analysis

    with closing(Log(folder.events)) as log, closing(Evidence(folder.evidence)) as evidence:
        if not log.state.ended:
            raise InputError(f"{folder.path} is a session that never ended, so it cannot be scored.")
        folder.describe(scored_with=None)
        Analysis(log, evidence, model).estimate()
    description = folder.description()
    kept = {name: entry for name, entry in description.get("models", {}).items() if name not in ("score", "bert")}
    settings = description.get("settings", {}) | {"score": {"model": model.revisions["score"]["name"]}}
    folder.describe(models=kept | model.revisions, settings=settings)
    folder.write_views(log.state)
    folder.describe(scored_with=stamp)
    return log.state
