import json

import numpy as np
import pytest

from asd_stream.offline.comparing import absolute_agreement

HEADER = "start,end,role,text\n"
REFERENCE = "0,4,adult,Um what did you see\n5,9,child,A big dog\n10,12,child,我们 去\n"
# One word wrong, a second of the child missed, the last line given to the adult, and speech after the reference ends.
HEARD = "0,4,adult,What did you sea?\n5,8,child,A big dog.\n10,12,adult,我们去。\n60,70,adult,Goodbye now\n"


@pytest.fixture
def study(command, tmp_path):
    for folder, text in (("heard", HEARD), ("human", REFERENCE)):
        (tmp_path / folder).mkdir()
        for name in "ab":
            (tmp_path / folder / f"{name}.csv").write_text(
                HEADER + (text if name == "a" else REFERENCE), encoding="utf-8"
            )
    command("batch", tmp_path / "heard", "--out", tmp_path / "study", "--measures-only")
    return tmp_path / "study"


def test_a_worked_example(command, study, tmp_path):
    results = json.loads(command("compare", study / "a", tmp_path / "human" / "a.csv", "--collar", 0, "--json").out)
    assert {whose: each["wer"] for whose, each in results["words"].items()} == {
        "child": 3 / 6,
        "adult": 4 / 4,
        "all": 1 / 10,
    }
    assert results["diarization"] == {
        "der": 0.3,
        "missed": 0.1,
        "false_alarm": 0,
        "confusion": 0.2,
        "wrong_role": 0.2,
        "speech_s": 10,
    }
    talk = next(each for each in results["measures"] if (each["measure"], each["side"]) == ("talk_s", "child"))
    assert (talk["session"], talk["reference"], talk["difference"]) == (3, 6, -3)


def test_a_study_is_paired_by_name_and_pooled(command, study, tmp_path):
    shown = command("compare", study, tmp_path / "human", "--collar", 0).out
    assert "Diarization error 15.0%" in shown
    assert shown.splitlines()[1].split()[:3] == ["child", "25.0%", "12"]
    assert ["a", "10.0%", "30.0%", "20.0%"] in [line.split() for line in shown.splitlines()]


def test_a_human_transcript_is_not_pooled_with_whispers(command, study, tmp_path):
    events = study / "a" / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"source":"transcript"', b'"source":"file"'))
    found = command("compare", study, tmp_path / "human", "--json")
    assert list(json.loads(found.out)["sessions"]) == ["a"]
    assert "1 of 2 sessions are human transcripts" in found.err


def test_swapped_roles_are_no_diarization_error_but_are_reported(command, study, tmp_path):
    found = command(
        "compare", study / "b", tmp_path / "human" / "b.csv", "--speakers", "child=adult,adult=child", "--json"
    )
    assert json.loads(found.out)["diarization"].items() >= {"der": 0, "wrong_role": 1}.items()


def test_the_intraclass_correlation_counts_a_constant_offset():
    ranks = np.arange(5.0)
    # Mean squares: 5 between sessions, 2.5 between the two sources, and no residual.
    assert absolute_agreement(np.column_stack([ranks, ranks + 1])) == round(5 / (5 + 2 * 2.5 / 5), 3)
    assert absolute_agreement(np.column_stack([ranks, ranks])) == 1
    assert absolute_agreement(np.column_stack([ranks, ranks])[:4]) is None
