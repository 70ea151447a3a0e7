import pytest
import soundfile

from asd_stream.offline.batch import worker
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.events.commands import WordsEdited
from asd_stream.streamer.storage.store import SessionStore


@pytest.fixture
def loaded(monkeypatch, models):
    """The suite's own models, and a list of the times that batch asked for any."""
    loads = []
    worker._models.cache_clear()
    monkeypatch.setattr(worker, "load_models", lambda settings: loads.append(settings) or models)
    return loads


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def short(tmp_path, demo_audio):
    def write(name, seconds=10.5):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, demo_audio[: int(seconds * 16_000)], 16_000)
        return tmp_path / name

    return write


@pytest.fixture
def correct():
    """Retype a stored session's first line."""

    def retype(path, text="a person typed this"):
        with SessionStore.open(path) as store:
            Analysis(store.log, store.evidence).correct(WordsEdited(id=store.state.utterances[0].id, text=text))
            store.write_views()

    return retype
