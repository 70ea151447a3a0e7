"""The fault log."""

from pydantic import ValidationError

from asd_stream.cli import main
from asd_stream.commands import report
from asd_stream.models.errors import InputError
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.faults import explain


def test_a_fault_of_ours_is_one_line_and_a_traceback_without_any_message(stored, monkeypatch, capsys, fault_log):
    def fail(options):
        said = stored.read().utterances[0].text
        try:
            Utterance(text=said)
        except ValidationError as error:
            error.add_note(said)
            raise ExceptionGroup(said, [KeyError(said)]) from error

    monkeypatch.setattr(report, "run", fail)
    assert main(["report", str(stored.path), "--out", "unused"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert str(fault_log) in line
    logged = fault_log.read_text(encoding="utf-8")
    assert [each for each in ("in fail", "ValidationError", "KeyError", "ExceptionGroup") if each not in logged] == []
    assert "morning" in line
    assert "morning" not in logged


def test_what_a_user_can_mend_is_not_logged(fault_log):
    assert explain(InputError("Give a recording.")) == "Give a recording"
    assert not fault_log.exists()


def test_a_log_that_cannot_be_written_hides_no_fault(fault_log):
    fault_log.mkdir()
    assert explain(KeyError(3)) == "KeyError: 3. This is a fault in asd-stream"
