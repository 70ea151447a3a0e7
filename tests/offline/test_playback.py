import json
import re

import pytest
from websockets.sync.client import connect

from asd_stream.offline.playback import timed
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.storage.log import read_events


@pytest.fixture
def session(command, tmp_path, write_script):
    command("batch", write_script(tmp_path / "a.csv"), "--out", tmp_path / "study", "--measures-only")
    return tmp_path / "study" / "a"


def test_each_utterance_falls_due_as_it_ends(session, demo_script):
    due = [at_s for at_s, event in timed(read_events(session / "events.jsonl")) if isinstance(event, Utterance)]
    assert due == [line["end_s"] for line in demo_script]


def test_a_client_gets_the_stored_events_and_no_model_is_imported(session, launch, tmp_path):
    stored = (session / "events.jsonl").read_text(encoding="utf-8")
    process = launch("play", session, "--speed", 100, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = []
    while not (found := re.search(r"http(://\S+/)(\?token=\S+)", line := process.stderr.readline())):
        assert line
        imported.append(line.rpartition("|")[2].strip())
    with connect(f"ws{found[1]}ws{found[2]}", proxy=None) as client:
        assert [json.loads(message) for message in client] == [json.loads(line) for line in stored.splitlines()]
    assert "pydantic" in imported
    assert not {"torch", "ctranslate2"} & set(imported)
    process.communicate()
    assert process.returncode == 0
    assert (session / "events.jsonl").read_text(encoding="utf-8") == stored


def test_a_score_given_after_the_end_is_played_before_it(session, command):
    command("batch", session.parents[1] / "a.csv", "--out", session.parent, "--age", 13)
    *_, estimate, end = map(json.loads, command("play", session, "--speed", 1e6, "--json").out.splitlines())
    assert (estimate["status"], end["type"]) == ("final", "session_ended")
    assert estimate == json.loads((session / "summary.json").read_bytes())["estimate"] | {"seq": estimate["seq"]}


def test_blind_hides_the_estimates_before_the_first(session, command):
    kinds = [
        json.loads(line)["type"]
        for line in command("play", session, "--speed", 1e6, "--json", "--blind").out.splitlines()
    ]
    assert kinds[:2] == ["session_started", "blinded"]
