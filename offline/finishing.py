"""Go on with a session that was cut off, from the end of its log."""

from contextlib import closing
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.scheduling import BatchScheduler
from asd_stream.streamer.audio.reading import blocks_of, with_silences
from asd_stream.streamer.audio.wav import HEADER_BYTES
from asd_stream.streamer.engine import Engine
from asd_stream.streamer.loading import load_models
from asd_stream.streamer.settings import Settings, stored_settings
from asd_stream.streamer.storage.recordings import recordings_of, source_of
from asd_stream.streamer.storage.store import SessionStore


def finish_session(path: Path, asr_model: str | None = None) -> int:
    """Returns how many utterances it added."""
    with SessionStore.open(path) as store:
        before = len(store.state.utterances)
        if not store.state.started:
            raise InputError(f"{path} was cut off before it took any audio. There is nothing to finish.")
        if not store.state.ended:
            _analyse_the_rest(store, stored_settings(store.folder.info().settings, str(path), asr_model))
        store.write_views()
        return len(store.state.utterances) - before


def _analyse_the_rest(store: SessionStore, settings: Settings) -> None:
    folder = store.folder
    empty = folder.audio.exists() and folder.audio.stat().st_size <= HEADER_BYTES
    source = source_of(folder) if recordings_of(folder) and not empty else None
    models, analysis = load_models(settings), Analysis(store.log, store.evidence)
    channels = source.channels if source else 1
    with closing(Engine(models, settings, analysis, channels=channels, scheduler=BatchScheduler)) as engine:
        store.note_models(models.identities)
        folder.update_info(role_calibration=models.calibration)
        for samples in with_silences(blocks_of(source) if source else (), store.state.capture.unheard_spans):
            engine.push(samples)
        engine.finish(cut_short=source is None)
