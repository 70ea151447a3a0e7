"""A folder of sessions under review keeps open only those in use."""

import json
import shutil
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import Blinded, Deleted, ParticipantGiven, Undone
from asd_stream.streamer.session import library as library_module
from asd_stream.streamer.session.library import SessionLibrary
from asd_stream.streamer.storage.folder import SessionFolder


def is_free(folder):
    with suppress(InputError), folder.locked():
        return True
    return False


def wait_until_free(folder):
    while not is_free(folder):
        time.sleep(0.05)


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(library_module, "_GRACE_S", 0.1)


def test_a_session_is_held_while_in_use_then_saved_and_freed(stored):
    with closing(SessionLibrary(stored.path.parent)) as library:
        with library.borrow("one") as session:
            session.submit(Deleted(id=1))
            time.sleep(0.3)
            assert not is_free(stored)
        wait_until_free(stored)
        summary = json.loads(stored.summary.read_bytes())
        assert (summary["corrected"]["deletions"], summary["estimate_stale"]) == (1, False)
        with library.borrow("one") as session:
            session.submit(Undone())
    assert is_free(stored)
    assert not stored.read().corrections.standing


def test_a_reveal_outlasts_closing_the_page(stored):
    with closing(SessionLibrary(stored.path.parent, blind=True)) as library:
        with library.borrow("one") as session:
            assert stored.read().estimates.blind
            session.submit(Blinded(blind=False))
        wait_until_free(stored)
        with library.borrow("one"):
            assert not stored.read().estimates.blind


def test_a_hundred_sessions_open_in_turn_with_few_files_allowed(launch, tmp_path):
    resource = pytest.importorskip("resource")
    for number in range(100):
        shutil.copytree(Path(__file__).parents[2] / "fixtures" / "v1" / "session", tmp_path / str(number))
    process = launch("review", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    address = urlsplit(process.stderr.readline().split()[-1])
    with closing(HTTPConnection(address.netloc)) as connection:
        for number in range(100):
            connection.request("GET", f"/events?{address.query}&session={number}")
            assert b"session_ended" in connection.getresponse().read()
    assert is_free(SessionFolder.open(tmp_path / "0"))


def test_two_spellings_of_a_code_are_one_participant_in_the_list(stored, reviewed):
    copy = SessionFolder.open(shutil.copytree(stored.path, stored.path.with_name("two")))
    reviewed(copy, ParticipantGiven(participant="p1"))
    with closing(SessionLibrary(stored.path.parent)) as library:
        assert [row["participant"] for row in library.rows()] == ["P1", "P1"]
