"""Sessions of simulated voices: each is a direction, heard through as much noise as real ones are."""

from contextlib import ExitStack

import numpy as np
import pytest

from asd_stream.models.voice.calibration import BUNDLED_ROLES
from asd_stream.streamer.corrections.redaction import redact
from asd_stream.streamer.events.capture import SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import Redacted
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Language, Utterance
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import unit
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.store import SessionStore

LETTERS = {"child": "c", "adult": "a", "other": "o"}
BALANCES_DB = {"c": 9, "a": -9, "o": -9}


class Talk:
    """`say("acac")` hears an adult and a child in turn; `o` is somebody else. It goes through the real analysis."""

    def __init__(self, folder, score, seed=0, *, ages=(9, 20, 20), likeness=0.3, enrolled=(), **facts):
        """`ages` are how old the child, the adult and the other sound, and `likeness` is the cosine between them."""
        self.random, self.ages, self.clock_s, self.spoken = np.random.default_rng(seed), ages, 0, ""
        room, *own = np.linalg.qr(self.random.standard_normal((96, 4)))[0].T
        self.voices = dict(zip("cao", likeness**0.5 * room + (1 - likeness) ** 0.5 * np.array(own), strict=True))
        self.folder = folder
        self.owner = SessionOwner(SessionStore(folder))
        self.owner.analysis.use_models(score)
        self.owner.store.evidence.put_examples(
            [VoiceExample(role, self.embedding(LETTERS[role], 2)) for role in enrolled for _ in range(5)]
        )
        self.owner.log.append(SessionStarted(source="samples", name="", facts=Facts(**facts)))
        self.owner.log.append(Language(code="en"))

    @property
    def state(self):
        return self.owner.log.state

    @property
    def roles(self):
        return self.state.roles

    @property
    def labels(self):
        return "".join(LETTERS[each.role] for each in self.state.utterances)

    def embedding(self, who, seconds):
        scale = BUNDLED_ROLES.embedding
        noise = unit(self.random.standard_normal(96)) * (2 * scale.usual_scatter / scale.weight(seconds)) ** 0.5
        return unit(self.voices[who] + noise).astype(np.float32)

    def say(self, speakers, seconds=2.5, *, asks="", question="Why was that?", clean=True):
        for who in speakers:
            # pyannote hears only the last two, and parts them rightly.
            links = tuple(0.8 if who != before else -0.8 for before in self.spoken[:-3:-1])
            self.spoken += who
            times = {"start_s": self.clock_s, "end_s": self.clock_s + seconds}
            self.clock_s += seconds + 0.5
            text = question if who in asks else "So it was."
            line = Utterance(id=len(self.spoken), **times, role="other", role_confidence=0, text=text)
            age = self.ages["cao".index(who)]
            voice = VoicePrint(self.embedding(who, seconds), seconds, clean, age, 200, BALANCES_DB[who], links)
            self.owner.analysis.hear(line, voice)
        return self

    def end(self):
        self.owner.analysis.finish()
        self.owner.log.append(SessionEnded(duration_s=self.clock_s))
        return self

    def obey(self, *commands):
        for command in commands:
            if isinstance(command, Redacted):
                redact(self.owner.store, command)
                self.owner.restart_analysis()
            else:
                self.owner.obey(command)
        return self

    def reopen(self):
        self.owner.close()
        self.owner = SessionOwner(SessionStore(self.folder))
        self.owner.analysis.resume()
        return self


@pytest.fixture
def session(tmp_path_factory, models):
    with ExitStack() as opened:

        def begin(*arguments, **keywords):
            talk = Talk(
                SessionFolder.create(tmp_path_factory.mktemp("talk") / "s"), models.score, *arguments, **keywords
            )
            opened.callback(lambda: talk.owner.close())
            return talk

        yield begin
