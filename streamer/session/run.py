"""Run one session: take a source's audio through the engine into a new folder."""

import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from asd_stream.models.audio import to_seconds
from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.streamer.audio.choosing_tracks import tracks_used
from asd_stream.streamer.audio.microphone import Microphone
from asd_stream.streamer.audio.reading import silenced
from asd_stream.streamer.audio.sources import BLOCK, FileSource, Source
from asd_stream.streamer.events.capture import Alarm, SessionStarted
from asd_stream.streamer.events.commands import Blinded, Command, Correction, Marked, Order, Paused
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.faults import explain
from asd_stream.streamer.loading import Models
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.input_watch import InputWatch
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import RecordingPart
from asd_stream.streamer.storage.session_audio import SessionAudio
from asd_stream.streamer.storage.store import SessionStore

if TYPE_CHECKING:
    from asd_stream.streamer.engine import Engine

_POLL_S = 0.064


class SessionRun:
    """A new session, from its first sample until it is saved. The thread that calls `run` is its owner.

    It makes the folder at once, and closes the source when it is closed itself.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        facts: Facts,
        out: Path | None,
        *,
        blind: bool = False,
        unattended: bool = False,
    ) -> None:
        facts.check_channels(source.channels, source.name)
        self.source, self._settings, self._facts, self._blind = source, settings, facts, blind
        self._unattended = unattended
        self.tracks_used = tracks_used(source.spans[0]) if isinstance(source, FileSource) else None
        self.folder = SessionFolder.create(out)
        audio = list(map(RecordingPart.of, source.spans)) if isinstance(source, FileSource) else []
        self.folder.update_info(settings=settings.model_dump(mode="json"), source=source.name, audio=audio)
        self._owner = SessionOwner(SessionStore(self.folder, self._on_evidence_fault))
        self.log, self._inbox = self._owner.log, self._owner.inbox
        self._watch = InputWatch(source, self._owner, lambda: self._engine.analysed if self._engine else 0)
        self._engine: Engine | None = None
        self._review: Review | None = None
        self.quitting = False
        self.handle = SessionHandle(self.log.lines, self.folder, self.submit, self._audio, pausable=source.live)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._owner):
            self.source.close()
            if self._engine:
                self._engine.close()

    def run(self, load_models: Callable[[], Models]) -> None:
        """Until the audio ends or is stopped, and the session is saved. Audio is taken while the models load."""
        self._inbox.owner = threading.current_thread()
        self.source.start(self.folder.audio, self._watch.on_samples, self._watch.on_event)
        self.log.append(
            SessionStarted(
                source=self.source.kind,
                name=self.source.name,
                facts=self._facts,
                tracks=self.tracks_used,
                unattended=self._unattended,
            )
        )
        self._owner.obey(Blinded(blind=self._blind))
        try:
            self._analyse(self._inbox.offload(load_models))
        except Exception as error:
            self._record_without_analysis(error)
        self._save()

    def review_until_quit(self) -> None:
        """After `run`, on the same thread: go on taking corrections."""
        self._review = Review(self._owner)
        if self.quitting:
            self._review.quit()
        self._review.run()

    def stop(self) -> None:
        """End the audio. What has been taken is still analysed. Any thread, or a signal handler, may call it."""
        self.source.stop()

    def quit(self) -> None:
        """As `stop`, and end the review too, whether or not it has begun."""
        self.quitting = True
        self.stop()
        if self._review:
            self._review.quit()

    # For any thread.

    def submit(self, command: Command) -> None:
        """A mark or a pause is timed here, and a microphone muted here, since the owner may be busy for a moment."""
        if not self.log.lines:
            raise InputError("The session has not begun.")
        match command:
            case Order(type="stop"):
                return self.stop()
            case Marked(start_s=None) if not self._review:
                command = command.model_copy(update={"start_s": to_seconds(self.source.taken)})
            case Paused() if self.source.live:
                self._mute(command.paused)
                command = command.model_copy(update={"at_s": to_seconds(self.source.taken)})
        return self._inbox.call(partial(self._obey, command))

    def _audio(self) -> SessionAudio:
        if not self._review:
            raise InputError("The audio can be heard once the session has ended.")
        return self._inbox.call(self._review.audio)

    def _mute(self, muted: bool) -> None:
        if isinstance(self.source, Microphone):
            self.source.paused = muted

    # On the owner's thread.

    def _obey(self, command: Command) -> None:
        state = self.log.state
        if self._review:
            self._review.obey(command)
        elif isinstance(command, Paused) and self.source.live and not state.ended:
            self._mute(command.paused)  # Again, so that the microphone follows the log if two commands have crossed.
            if command.paused != state.capture.paused:
                self.log.append(command)
        elif isinstance(command, Blinded | Correction):
            self._owner.obey(command)
        else:
            raise InputError("That cannot be done at this point of the session.")

    def _analyse(self, models: Models) -> None:
        from asd_stream.streamer.asr.scheduling import BatchScheduler, LiveScheduler
        from asd_stream.streamer.engine import Engine

        source, inbox, position = self.source, self._inbox, 0
        self.folder.update_info(models=models.identities, role_calibration=models.calibration)
        live = partial(LiveScheduler, wait_for=inbox.wait_for, wake=inbox.wake)
        scheduler = live if source.live else partial(BatchScheduler, wait_for=inbox.wait_for)
        self._engine = Engine(
            models, self._settings, self._owner.analysis, channels=source.channels, scheduler=scheduler
        )
        while (samples := source.read()) is not None:
            self._owner.catch_up()
            if source.kind != "microphone":  # A microphone mutes itself, but a file plays on through a pause.
                samples = silenced(samples, position, self.log.state.capture.paused_spans)
            position += len(samples)
            self._engine.push(samples)
            if source.live and len(samples) < BLOCK:
                inbox.serve(self._engine.rest_s)
        self._owner.catch_up()
        self._engine.finish(cut_short=source.cut_short)

    def _record_without_analysis(self, error: Exception) -> None:
        """The session cannot be repeated, but its analysis can, so a microphone stays on. It always raises."""
        cause, recording = explain(error), self.folder.audio.exists()
        self._owner.restart_analysis()
        message = f"The analysis has stopped: {cause}." + " The audio is still being recorded." * recording
        self.log.append(Alarm(kind="stage", at_s=to_seconds(self.source.taken), message=message))
        if not recording:
            raise error if isinstance(error, AsdStreamError) else AsdStreamError(message) from error
        while self.source.read() is not None:
            self._inbox.serve(_POLL_S)
        self._inbox.serve()
        raise AsdStreamError(f"{cause}. The audio is safe: go on with asd-stream finish {self.folder.path}") from error

    def _save(self) -> None:
        """On a full disk, a microphone's session may be in memory alone, so it waits until there is room."""
        raised = False
        while True:
            try:
                self._owner.catch_up()
                self.log.lines.flush()
                self.folder.update_info(levels_db=self._watch.levels())
                self._owner.store.write_views()
                return
            except OSError as error:
                message = f"Cannot save {self.folder.path}: {error.strerror}. Free some space"
                if self.source.kind != "microphone":
                    raise InputError(f"{message}, and run it again.") from None
                if not raised:
                    self.log.append(Alarm(kind="disk", at_s=None, message=f"{message}: it is waiting to be saved."))
                raised = True
                self._inbox.serve(1)

    def _on_evidence_fault(self, cause: str) -> None:
        message = f"Cannot write the session's features: {cause}. They are kept in memory; free some space now."
        self.log.append(Alarm(kind="disk", at_s=to_seconds(self.source.taken), message=message))
