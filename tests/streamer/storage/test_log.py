"""The log after a crash, and in a long session."""

import random
import tracemalloc
from contextlib import closing

import pytest

from asd_stream.models.errors import InputError
from asd_stream.streamer.corrections.applying import apply_correction
from asd_stream.streamer.events.commands import Merged, RolesSwapped, Split, Undone
from asd_stream.streamer.events.transcript import Provisional
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log, read_events


def test_a_log_cut_at_any_byte_opens_and_goes_on(talk, tmp_path):
    path = tmp_path / "events.jsonl"
    path.touch()
    log = Log(path)
    for utterance in talk(("adult", "Où es-tu?", 0, 1), ("child", "Ici même.", 2, 3)):
        log.append(utterance)
    for correction in (Split(id=2, at=3), Merged(id=1), Undone()):
        apply_correction(correction, log, Evidence())
    log.close()
    whole = path.read_bytes()
    for size in random.Random(0).sample(range(len(whole)), 40):
        path.write_bytes(whole[:size])
        with closing(Log(path)) as log:
            log.append(RolesSwapped())
        assert [event.seq for event in read_events(path)] == list(range(1, whole[:size].count(b"\n") + 2))


def test_a_long_log_is_read_back_from_its_file_and_not_held(tmp_path):
    (path := tmp_path / "events.jsonl").touch()
    chance = random.Random(0)
    with closing(Log(path)) as log:
        tracemalloc.start()
        for at in range(500):
            log.append(Provisional(start_s=at, end_s=at + 1, text="é" * chance.randrange(10_000)))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert held < 1e6 < path.stat().st_size / 4
        assert list(log.lines) == path.read_bytes().splitlines()
        assert log.lines.between(0, 500) == path.read_bytes()


@pytest.mark.parametrize("second", [b"", b"{\n"], ids=["missing", "garbled"])
def test_a_damaged_log_is_refused_at_its_line(tmp_path, second):
    lines = [RolesSwapped(seq=seq).model_dump_json().encode() + b"\n" for seq in (1, 3)]
    (path := tmp_path / "events.jsonl").write_bytes(second.join(lines))
    with pytest.raises(InputError, match="damaged at line 2"):
        Log(path)
