"""A session after its audio has ended: it takes corrections, and keeps the estimates and the files up with them."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from asd_stream.models.errors import InputError
from asd_stream.models.identity import ModelIdentity
from asd_stream.streamer.events.capture import Alarm, AlarmKind
from asd_stream.streamer.events.commands import Blinded, CodesGiven, Command, Correction, Order, Redacted
from asd_stream.streamer.events.transcript import Retranscribed
from asd_stream.streamer.faults import explain
from asd_stream.streamer.loading import load_score
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.settings import Settings, load_settings
from asd_stream.streamer.storage.ratings import add_codes
from asd_stream.streamer.storage.recordings import missing_audio, relocate_audio
from asd_stream.streamer.storage.session_audio import SessionAudio
from asd_stream.streamer.storage.store import SessionStore

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel

_QUIET_START_S = 1  # Slow work waits this long, or it would slow the page's opening.
_LOADING = threading.Lock()  # Reviews that open together load their score model once.


class Review:
    """The owner's loop for a session that has no more audio to take.

    A correction is answered as soon as the text, the roles and the measures show it. Estimates, the folder's files and
    transcribing again follow in short steps, between commands.
    """

    def __init__(self, owner: SessionOwner, again: Settings | None = None) -> None:
        """`again` are the settings for transcribing again."""
        self._owner, self._store, self._inbox, self.log = owner, owner.store, owner.inbox, owner.log
        self._again = again
        self._retranscription: Iterator[Retranscribed] | None = None
        self._audio: SessionAudio | None = None
        self._thread: threading.Thread | None = None
        self._quitting = self._scoring_failed = False
        self._written = len(self.log.lines)  # How many events the folder's files reflect.
        self._identities: dict[str, ModelIdentity] = {}  # Of the score model that this review has loaded.
        self._alarms: dict[AlarmKind, str] = {}
        self.idle = True
        """Nothing is left to do, so closing would not have to wait. Any thread may read it."""
        audio = partial(self._inbox.call, self.audio)
        self.handle = SessionHandle(self.log.lines, self._store.folder, self.submit, audio, reviewing=True)

    @classmethod
    def open(cls, path: Path, again: Settings | None = None, audio: Path | None = None) -> Self:
        """Review a stored session on a thread of its own, until `close`. `audio` is where its recording now is."""
        with ExitStack() as opening:
            store = opening.enter_context(SessionStore.open(path))
            if audio:
                relocate_audio(store, audio)
            review = cls(SessionOwner(store), again)
            review._thread = review._inbox.owner = threading.Thread(target=review._run_and_close, name="review")
            review._thread.daemon = True
            review._thread.start()
            opening.pop_all()
        return review

    # For any thread.

    @property
    def transcribing(self) -> bool:
        return self._retranscription is not None

    def submit(self, command: Command) -> None:
        self._inbox.call(partial(self.obey, command))

    def quit(self) -> None:
        """End `run`. A signal handler may call it."""
        self._quitting = True
        self._inbox.wake()

    def close(self) -> None:
        """For a review from `open`: wait until its estimates and files are up to date, and its folder is free."""
        assert self._thread
        self.quit()
        self._thread.join()

    # On the owner's thread.

    def run(self) -> None:
        """Take commands until `quit`."""
        try:
            self._inbox.serve(_QUIET_START_S)
            if not self._quitting:
                self._owner.analysis.resume()
                with suppress(InputError, OSError):  # Begin to decode the audio, if there is any.
                    self.audio()
            while not self._quitting:
                self._step()
            self._retranscription = None
            self._inbox.close()
            self.save()
        finally:
            self._forget_audio()

    def obey(self, command: Command) -> None:
        self.idle = False
        match command:
            case Redacted():
                from asd_stream.streamer.corrections.redaction import redact

                self._forget_audio()
                redact(self._store, command)
                self._owner.restart_analysis()
                self._owner.analysis.update_measures()
                self._store.write_views()
            case CodesGiven():
                add_codes(self._store, command)
            case Order(type="transcribe_again"):
                if reason := missing_audio(self._store.folder):
                    raise InputError(reason)
                self._retranscription = self._retranscription or self._transcribe_again()
            case _ if isinstance(command, Blinded | Correction):
                self._owner.obey(command)
            case _:
                raise InputError("The recording has ended.")

    def audio(self) -> SessionAudio:
        self._audio = self._audio or SessionAudio(self._store.folder, self.log.state)
        return self._audio

    def save(self) -> None:
        """Bring the estimates and the folder's files up to date."""
        if not self._owner.analysis.has_models:  # The corrected text need not wait for them.
            self._write_views()
        if self.log.state.estimates.stale:
            self._catch_up()
        self._write_views()

    def _run_and_close(self) -> None:
        with closing(self._owner):
            self.run()

    def _step(self) -> None:
        if self._retranscription:
            self._step_retranscription(self._retranscription)
            self._inbox.serve()
            self._write_views()
            return
        self.idle = False
        self.save()
        if not self._owner.analysis.has_models:  # Loaded now, they are ready for the first correction.
            self._catch_up()
        self.idle = not self.log.state.estimates.stale or self._scoring_failed
        self._inbox.serve(math.inf)

    def _transcribe_again(self) -> Iterator[Retranscribed]:
        from asd_stream.streamer.session.retranscription import transcribe_again

        if not self._scoring_failed:
            self._clear_alarm("stage")
        yield from transcribe_again(self._owner, self._again or load_settings("accurate"))

    def _step_retranscription(self, steps: Iterator[Retranscribed]) -> None:
        try:
            if next(steps, None) is None:
                self._retranscription = None
        except Exception as error:
            self._retranscription = None
            self._raise_alarm("stage", f"While transcribing again: {explain(error)}.")

    def _catch_up(self) -> None:
        """Load the session's score model if it is not loaded, and bring the estimates up to the corrections."""
        if self._scoring_failed:
            return
        try:
            info = self._store.folder.info()
            name = info.models["score"].name if "score" in info.models else "bundled"
            while not self._owner.analysis.has_models or self.log.state.estimates.stale:
                if not self._owner.analysis.has_models:  # A redaction can drop them again at any step.
                    model = self._inbox.offload(partial(_shared_score_model, name))
                    self._owner.analysis.use_models(model)
                    self._identities = model.identities
                    if "stage" not in self._alarms:  # One that this review has raised still holds.
                        self._clear_alarm("stage")
                if self.log.state.estimates.stale:
                    self._owner.catch_up()
                    self._store.note_models(self._identities)
        except Exception as error:
            self._scoring_failed = True
            self._owner.restart_analysis()
            self._raise_alarm("stage", f"The estimates cannot follow corrections: {explain(error)}.")

    def _write_views(self) -> None:
        if self._written == len(self.log.lines):
            return
        try:
            self._store.write_views()
            self._clear_alarm("disk")
            self._written = len(self.log.lines)
        except OSError as error:  # On Windows, a table that is open in Excel cannot be replaced.
            message = f"The folder's files could not be updated: {error.strerror}. The log has the changes."
            self._raise_alarm("disk", message)

    def _forget_audio(self) -> None:
        if self._audio:
            self._audio.close()
            self._audio = None

    def _raise_alarm(self, kind: AlarmKind, message: str) -> None:
        if message != self._alarms.get(kind):
            self._alarms[kind] = message
            self.log.append(Alarm(kind=kind, at_s=None, message=message))

    def _clear_alarm(self, kind: AlarmKind) -> None:
        """End an alarm that a review raised, this one or an earlier one. Those are the alarms that have no time."""
        last = next((alarm for alarm in reversed(self.log.state.capture.alarms) if alarm.kind == kind), None)
        if last and last.active and last.at_s is None:
            self._alarms.pop(kind, None)
            self.log.append(Alarm(kind=kind, active=False, at_s=None, message="Everything is up to date again."))


def _shared_score_model(name: str) -> "ScoreModel":
    with _LOADING:
        return _cached_score_model(name, 1)


_cached_score_model = lru_cache(maxsize=2)(load_score)
