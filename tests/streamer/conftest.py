"""Utterances written by hand, and a stored session made from the demo's script without running Whisper."""

import json
import shutil
from contextlib import closing
from itertools import count

import av
import numpy as np
import pytest
import soundfile
import soxr

from asd_stream.models.acoustics import describe
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.events.capture import SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import COMMAND
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Language, Utterance, Word
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.store import SessionStore


@pytest.fixture(scope="session")
def talk():
    """Each line is (role, text), (role, text, start_s, end_s), or that with a dict of other fields."""

    def utterance(id_, role, text, start_s=None, end_s=None, more=None):
        kind = "speech" if text else "vocalisation"
        fields = {"id": id_, "role": role, "role_confidence": 1, "text": text, "kind": kind}
        return Utterance(start_s=start_s, end_s=end_s, **fields | (more or {}))

    return lambda *lines: [utterance(id_, *line) for id_, line in zip(count(1), lines)]


@pytest.fixture(scope="session")
def any_correction():
    """One chosen at random, which may be impossible."""

    def choose(chance, state):
        id_ = chance.choice(list(state.transcript.by_id))
        start_s = chance.uniform(0, 60)
        choices = [
            {"type": "role_corrected", "id": id_, "role": chance.choice(["child", "adult", "other"])},
            {"type": "voice_named", "id": id_, "role": "adult"},
            {"type": "words_edited", "id": id_, "text": chance.choice(["", "Was it big?", "小猫 ran off"])},
            {"type": "split", "id": id_, "at": chance.randrange(-1, 12)},
            {"type": "merged", "id": id_},
            {"type": "deleted", "id": id_},
            {"type": "roles_swapped"},
            {"type": "age_given", "age": chance.randrange(3, 20)},
            {"type": "marked", "kind": "activity", "text": chance.choice("AB"), "start_s": start_s},
            {"type": "marked", "kind": "excluded", "text": "", "start_s": start_s, "end_s": start_s + 9},
            {"type": "unmarked", "id": chance.choice([*state.decisions.marks, 0])},
            *[{"type": "undone"}] * 3,
        ]
        return COMMAND.validate_python(chance.choice(choices))

    return choose


@pytest.fixture(scope="session")
def stored_once(tmp_path_factory, models, demo_audio, demo_script):
    """The voices' embeddings are simulated. Line 3 has one doubtful word, its last."""
    folder = SessionFolder.create(tmp_path_factory.mktemp("stored") / "session")
    folder.update_info(models=models.identities)
    soundfile.write(folder.audio, demo_audio, 16_000)
    random = np.random.default_rng(0)
    voices = {role: random.normal(size=64) for role in ("child", "adult")}
    with SessionStore(folder) as store:
        log, evidence = store.log, store.evidence
        log.append(SessionStarted(source="microphone", name="Room microphone", facts=Facts(age=13, participant="P1")))
        log.append(Language(code="en"))
        analysis = Analysis(log, evidence)
        analysis.use_models(models.score)
        for id_, line in enumerate(demo_script, 1):
            texts = line["text"].split()
            edges = np.linspace(line["start_s"], line["end_s"], len(texts) + 1).round(3).tolist()
            chances = [0.9] * (len(texts) - 1) + [0.2 if id_ == 3 else 0.9]
            words = [
                Word(text=f" {text}", start_s=start_s, end_s=end_s, probability=chance)
                for text, start_s, end_s, chance in zip(texts, edges, edges[1:], chances, strict=False)
            ]
            audio = demo_audio[int(edges[0] * 16_000) : int(edges[-1] * 16_000)]
            evidence.put_descriptors(id_, describe(audio))
            embedding = (voices[line["role"]] + 0.3 * random.normal(size=64)).astype(np.float32)
            age = 11 if line["role"] == "child" else 20
            voice = VoicePrint(embedding / np.linalg.norm(embedding), edges[-1] - edges[0], True, age)
            heard = {"start_s": edges[0], "end_s": edges[-1], "text": line["text"], "words": words}
            analysis.hear(Utterance(id=id_, role="other", role_confidence=0, **heard), voice)
        analysis.finish()
        log.append(SessionEnded(duration_s=len(demo_audio) / 16_000))
        store.write_views()
    return folder.path


@pytest.fixture
def stored(stored_once, tmp_path):
    return SessionFolder.open(shutil.copytree(stored_once, tmp_path / "study" / "one"))


@pytest.fixture(scope="session")
def reviewed():
    """Open a folder in review, send it commands and close it. Returns its summary."""

    def review_with(folder, *commands):
        with closing(Review.open(folder.path)) as review:
            for command in commands:
                review.submit(command)
        return json.loads(folder.summary.read_bytes())

    return review_with


@pytest.fixture(scope="session")
def encode():
    def write(path, audio, codec, rate, layout="mono", *, video=None, skip=range(0)):
        """Write 16 kHz mono audio in another form. `skip` holds the tenths of a second to leave out."""
        with av.open(str(path), "w") as container:
            if video:
                pictures = container.add_stream(video, rate=25, width=64, height=48)
            stream = container.add_stream(codec, rate=rate, layout=layout)
            if video:
                picture = av.VideoFrame(64, 48, "yuv420p")
                container.mux([*pictures.encode(picture), *pictures.encode()])
            wide = np.repeat(soxr.resample(audio, 16_000, rate)[:, None], av.AudioLayout(layout).nb_channels, 1)
            frame = av.AudioFrame.from_ndarray(wide.reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            for packet in [*stream.encode(frame), *stream.encode()]:
                if packet.pts is None or int(packet.pts * packet.time_base * 10) not in skip:
                    container.mux(packet)
        return path

    return write
