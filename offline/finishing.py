"""Go on with a session that was cut off, from the end of its log."""

from contextlib import ExitStack, closing

from asd_stream.models.errors import InputError
from asd_stream.streamer.asr.scheduling import BatchScheduler
from asd_stream.streamer.audio.blocks import blocks_of
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.engine import Engine
from asd_stream.streamer.loading import load_models
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.validation import validated

_EMPTY_WAV = 44


def finish_session(folder: SessionFolder, asr_model: str | None = None) -> int:
    """Returns how many utterances it added."""
    with ExitStack() as stack:
        stack.callback(folder.lock().release)
        log = stack.enter_context(closing(Log(folder.events)))
        state, before = log.state, len(log.state.transcript.by_id)
        if not state.started:
            raise InputError(f"{folder.path} was cut off before it took any audio. There is nothing to finish.")
        if not state.ended:
            values = folder.description()["settings"]
            values["asr"]["model"] = asr_model or values["asr"]["model"]
            settings = validated(Settings, values, str(folder.path))
            silent = folder.audio.exists() and folder.audio.stat().st_size <= _EMPTY_WAV
            spans = [] if silent else folder.recordings()
            source = FileSource(*spans) if spans else None
            models = load_models(settings)
            evidence = stack.enter_context(closing(Evidence(folder.evidence)))
            channels = source.channels if source else 1
            engine = stack.enter_context(
                closing(Engine(models, settings, log, evidence, channels=channels, scheduler=BatchScheduler))
            )
            folder.describe(models=models.revisions)
            for samples in blocks_of(source) if source else ():
                engine.push(samples)
            engine.finish(cut_short=source is None)
        folder.write_views(state)
        return len(state.transcript.by_id) - before
