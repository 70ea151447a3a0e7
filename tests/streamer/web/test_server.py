"""The real server on a loopback port of its own."""

import asyncio
import io
import json
import logging
import re
import socket
import ssl
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from operator import attrgetter
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import soundfile
import trustme
from websockets import ConnectionClosed, InvalidStatus
from websockets.asyncio.client import connect as connect_async
from websockets.sync.client import connect

from asd_stream.cli import main
from asd_stream.models.errors import SettingsError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.capture import Alarm, Level
from asd_stream.streamer.events.commands import Marked, Redacted
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.parsing import EVENT
from asd_stream.streamer.events.transcript import Provisional
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.library import SessionLibrary
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.store import SessionStore
from asd_stream.streamer.web import routes, serving
from asd_stream.streamer.web.server import Server

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def server(stored):
    with Server(origins=["http://localhost:3000"]) as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        yield server


@pytest.fixture
def connections(monkeypatch):
    """The server's side of each WebSocket that is opened."""
    opened, made = [], serving._WebSocketProtocol.connection_made
    monkeypatch.setattr(
        serving._WebSocketProtocol, "connection_made", lambda self, link: opened.append(self) or made(self, link)
    )
    return opened


@pytest.fixture
def tls(tmp_path):
    """A certificate for the loopback address, and a client's context that trusts it."""
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    authority.configure_trust(trust)
    return tmp_path / "both.pem", trust


def address(server, query=""):
    return f"ws://127.0.0.1:{server.port}/ws?token={server.token}{query}"


def get(server, path, **headers):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", path.replace("TOKEN", server.token), headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_what_was_said_reaches_no_log_and_no_temporary_file(
    clip, settings, models, tmp_path, monkeypatch, caplog, capfd
):
    (scratch := tmp_path / "scratch").mkdir()
    for name in ("TMPDIR", "TEMP", "TMP"):
        monkeypatch.setenv(name, str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)
    tempfile.gettempdir()
    untouched = scratch.stat().st_mtime_ns  # A file made and then deleted would change it.
    caplog.set_level(logging.DEBUG)
    with SessionRun(FileSource(clip), settings, Facts(age=13), tmp_path / "out") as session:
        session.run(lambda: models)
    assert "journey" in session.log.state.utterances[0].text
    with Server() as server, closing(Review.open(session.folder.path)) as review:
        server.start(review.handle)
        assert b"journey" in get(server, "/report?token=TOKEN&transcript=1")[1]
        with connect(address(server), proxy=None, logger=logging.Logger("the client's")) as client:
            client.send('{"type": "words_edited", "id": 2, "text": "Zanzibar"}')
            client.send('{"type": "words_edited", "id": "Zanzibar"}')
            with pytest.raises(ConnectionClosed) as closed:
                list(client)
        review.submit(Redacted(start_s=0, end_s=2))
    seen = "".join([caplog.text, *capfd.readouterr(), closed.value.rcvd.reason])
    assert [each for each in ("journey", "Zanzibar", server.token) if each in seen] == []
    assert scratch.stat().st_mtime_ns == untouched


def test_a_client_gets_exactly_the_logged_events_and_they_fit_the_schema(clip, settings, models, tmp_path):
    received = []
    with SessionRun(FileSource(clip), settings, Facts(age=13), tmp_path / "out") as session, ExitStack() as stack:
        with Server() as server:
            server.start(SessionHandle(session.log.lines))
            client = stack.enter_context(connect(address(server), proxy=None))
            reader = threading.Thread(target=lambda: received.extend(client))
            reader.start()
            session.run(lambda: models)
        reader.join()
    assert received == session.folder.events.read_text(encoding="utf-8").splitlines()
    events = [json.loads(line) for line in received]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {"utterance", "measures", "estimate", "session_ended"} <= {event["type"] for event in events}
    validator = jsonschema.Draft202012Validator(json.loads((DOCS / "events.schema.json").read_bytes()))
    for event in {event["type"]: event for event in events}.values():
        validator.validate(event)


@pytest.mark.parametrize("name", ["events", "commands"])
def test_the_published_schema_is_current(name, capsys):
    main(["schema", name])
    published = json.loads((DOCS / f"{name}.schema.json").read_bytes())
    assert json.loads(capsys.readouterr().out) == published, f"Run asd-stream schema {name} > docs/{name}.schema.json"


def test_the_manuals_client_prints_the_transcript(server, stored, monkeypatch, capsys):
    code = re.search(r"```python\n(.*?)```", (DOCS / "protocol.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    monkeypatch.setenv("ASD_STREAM_TOKEN", server.token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(code.replace("8765", str(server.port)), {})
    printed = [line.partition(" ")[2] for line in capsys.readouterr().out.splitlines()]
    assert printed == [each.text for each in stored.read().utterances]
    assert len(code.splitlines()) <= 10


def test_a_returning_client_gets_what_it_missed(server, stored):
    lines = stored.events.read_text(encoding="utf-8").splitlines()
    with connect(address(server, f"&after={len(lines) - 2}"), proxy=None) as client:
        client.send('{"type": "participant_given", "participant": "P2"}')
        assert [client.recv(), client.recv()] == lines[-2:]
        assert json.loads(client.recv()) == {"seq": len(lines) + 1, "type": "participant_given", "participant": "P2"}


def test_the_brief_log_comes_to_the_same_as_the_whole(stored):
    with Server() as server, SessionStore(stored) as store:
        server.start(SessionHandle(store.log.lines))
        for at, name in enumerate(("Play", 'Play","child":', "Story")):
            Analysis(store.log, store.evidence).correct(Marked(kind="activity", text=name, start_s=30 * at))
            store.log.append(Level(at_s=at, peak_db=-20, lag_s=0))
            store.log.append(Provisional(start_s=200, end_s=201 + at, text=name))
        whole, brief = (json.loads(get(server, f"/events?token=TOKEN{query}")[1]) for query in ("", "&brief=1"))
    assert [sum(each["type"] == kind for each in brief) for kind in ("measures", "level", "provisional")] == [4, 1, 1]
    first, second = (SessionState(map(EVENT.validate_python, each)) for each in (whole, brief))
    read = attrgetter("measures", "utterances", "transcript.provisional", "decisions")
    assert read(first) == read(second)


def test_every_route_with_data_needs_the_token(server):
    for path in ("/about", "/events", "/report", "/audio", "/sessions", "/ws"):
        assert {get(server, path + query)[0] for query in ("", "?token=", "?token=wrong", "?token=%C3%A9")} == {403}
    assert [get(server, f"{path}?token=TOKEN")[0] for path in ("/about", "/events", "/report", "/audio")] == [
        200,
        200,
        200,
        206,
    ]
    status, page = get(server, "/")
    assert status == 200
    assert b"P1" not in page


def test_a_foreign_origin_or_host_is_refused_even_with_the_token(server):
    for origin in ("http://clinic.example", "null", "http://localhost:3001"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(address(server), origin=origin, proxy=None)
        assert get(server, "/events?token=TOKEN", Origin=origin)[0] == 403
    assert get(server, "/events?token=TOKEN", Host=f"clinic.example:{server.port}")[0] == 403
    for origin in (f"http://localhost:{server.port}", "http://localhost:3000"):
        with connect(address(server), origin=origin, proxy=None, max_queue=None) as client:
            assert json.loads(client.recv())["type"] == "session_started"


def test_no_file_but_the_pages_own_is_served(server, stored):
    paths = (
        "/events.jsonl",
        "/../server.py",
        "/%2e%2e/storage/report.html",
        "/../storage/report.html",
        f"/{stored.events}",
    )
    assert {get(server, f"{path}?token=TOKEN")[0] for path in paths} == {404}


def test_a_folder_serves_only_the_sessions_in_it(stored, stored_once):
    with Server() as server, closing(SessionLibrary(stored.path.parent)) as library:
        server.start(library)
        status, listed = get(server, "/sessions?token=TOKEN")
        assert (status, [row["name"] for row in json.loads(listed)["rows"]]) == (200, ["one"])
        assert b"expected" not in listed
        assert get(server, "/events?token=TOKEN&session=one")[0] == 200
        for name in ("", "..", "../study/one", stored_once):
            assert get(server, f"/events?token=TOKEN&session={name}")[0] == 404


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("not JSON", 1008),
        ("[" * 50_000, 1008),
        ('{"type": "utterance"}', 1008),
        ('{"type": "age_given", "age": -1}', 1008),
        ('{"type": "words_edited", "id": 1, "text": "\\ud800"}', 1008),
        ('{"type": "deleted", "id": 999}', 1008),
        ('{"type": "paused"}', 1008),
        ("x" * 70_000, 1009),
    ],
    ids=range(8),
)
def test_a_bad_message_is_refused_and_changes_nothing(server, stored, message, code):
    before = stored.events.read_bytes()
    with connect(address(server, "&after=9999"), proxy=None) as client, pytest.raises(ConnectionClosed) as closed:
        client.send(message)
        client.recv()
    assert (closed.value.rcvd.code, stored.events.read_bytes()) == (code, before)


def test_ranges_of_the_audio_make_up_the_recording(server, stored):
    parts = [get(server, "/audio?token=TOKEN", Range=f"bytes={each}")[1] for each in ("0-20", "21-50000", "50001-")]
    heard = soundfile.read(io.BytesIO(b"".join(parts)), dtype="int16")[0]
    assert len(heard) > 300_000
    assert np.array_equal(heard, soundfile.read(stored.audio, dtype="int16")[0][: len(heard)])
    assert get(server, "/audio?token=TOKEN", Range="bytes=999999999-")[0] == 416


def test_stalled_clients_cost_the_other_ninety_nothing(tmp_path, connections):
    (tmp_path / "events.jsonl").touch()
    log, count = Log(tmp_path / "events.jsonl"), 150

    async def attend(server):
        with ExitStack() as stack:
            stalled = []
            for _ in range(10):
                raw = stack.enter_context(socket.socket())
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2_048)
                raw.connect(("127.0.0.1", server.port))
                stalled.append(await connect_async(address(server), sock=raw))
                stalled[-1].transport.pause_reading()
            readers = [await connect_async(address(server), proxy=None) for _ in range(90)]
            for at in range(count):  # 6 MB, which no socket's buffers hold.
                log.append(Alarm(kind="stage", at_s=at, message="x" * 40_000))
                received = await asyncio.gather(*(reader.recv(decode=False) for reader in readers))
                assert received == [log.lines[-1]] * 90
            held = [each.transport.get_write_buffer_size() for each in connections]
            assert 0 < max(held) < 110_000
            stalled[0].transport.resume_reading()
            assert [await stalled[0].recv(decode=False) for _ in range(count)] == list(log.lines)
            for client in stalled + readers:
                client.transport.abort()

    with closing(log), Server() as server:
        server.start(SessionHandle(log.lines))
        asyncio.run(attend(server))


def test_another_computer_needs_tls(tls):
    certificate, trust = tls
    with pytest.raises(SettingsError, match="--certificate"):
        Server(host="laptop.example")
    with pytest.raises(SettingsError, match="name or address"):
        Server(host="0.0.0.0", certificate=certificate)
    log = Log()
    log.append(Alarm(kind="stage", at_s=0, message="Encrypted"))
    with Server(certificate=certificate) as server:
        server.start(SessionHandle(log.lines))
        origin = server.url.partition("/?")[0]
        with connect(address(server).replace("ws:", "wss:"), ssl=trust, origin=origin, proxy=None) as client:
            assert origin.startswith("https:")
            assert "Encrypted" in client.recv()


def test_over_https_a_long_reply_to_a_slow_reader_comes_whole(tls):
    (certificate, trust), log = tls, Log()
    for at in range(400):  # 16 MB, which no socket's buffers hold.
        log.append(Alarm(kind="stage", at_s=at, message="x" * 40_000))
    with Server(certificate=certificate) as server:
        server.start(SessionHandle(log.lines))
        with closing(HTTPSConnection("127.0.0.1", server.port, context=trust)) as connection:
            connection.request("GET", f"/events?token={server.token}")
            response = connection.getresponse()
            begun = response.read(1_000)
            time.sleep(2)
            assert len(json.loads(begun + response.read())) == 400


def test_a_fault_in_a_route_is_logged_without_its_words_and_the_server_goes_on(server, monkeypatch, fault_log):
    monkeypatch.setattr(routes, "render_report", lambda state, *_, **__: {}[state.utterances[0].text])
    status, message = get(server, "/report?token=TOKEN")
    assert (status, str(fault_log).encode() in message) == (500, True)
    logged = fault_log.read_text(encoding="utf-8")
    assert ("in _report" in logged, "KeyError" in logged, "morning" in logged) == (True, True, False)
    assert get(server, "/about?token=TOKEN")[0] == 200
