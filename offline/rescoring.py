"""Score a stored session again, from its log and evidence alone."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.models.checkpoints import BUNDLED
from asd_stream.models.errors import InputError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.events.commands import AgeGiven
from asd_stream.streamer.storage.files import file_digest
from asd_stream.streamer.storage.store import SessionStore

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel


def model_stamp(name: str, bundled: str = "") -> str:
    """What a model is known by without loading it: its files' content or, on the hub, its name."""
    folder = BUNDLED / bundled if name == "bundled" else Path(name).expanduser()
    if not folder.is_dir():
        return name
    return hashlib.sha256(
        "".join(
            file_digest(path) for path in sorted([*folder.iterdir(), *folder.glob("calibration/*")]) if path.is_file()
        ).encode()
    ).hexdigest()[:16]


def rescore(store: SessionStore, model: "ScoreModel", stamp: str, age: AgeGiven | None = None) -> None:
    """Roles, words and corrections stay, and the log keeps the earlier estimates. `stamp` is the `model_stamp`."""
    folder = store.folder
    if not store.state.ended:
        raise InputError(f"{folder.path} is a session that never ended, so it cannot be scored.")
    folder.update_info(scored_with=None)
    analysis = Analysis(store.log, store.evidence)
    if age:
        analysis.correct(age)
    analysis.use_models(model)
    analysis.update_measures()
    analysis.estimate()
    info = folder.info()
    kept = {job: identity for job, identity in info.models.items() if job not in ("score", "bert")}
    settings = info.settings | {"score": {"model": model.identities["score"].name}}
    folder.update_info(models=kept | model.identities, settings=settings)
    store.write_views()
    folder.update_info(scored_with=stamp)
