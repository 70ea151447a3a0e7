"""A stored session's corrections reach the estimates and the files."""

from contextlib import closing

import pytest

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import (
    Deleted,
    Marked,
    RoleCorrected,
    RolesSwapped,
    Undone,
    VoiceNamed,
)
from asd_stream.streamer.session.review import Review


def test_a_swap_reaches_every_file_and_is_undone_after_a_restart(stored, reviewed):
    table = stored.path / "utterances.csv"
    first, first_table, first_course = reviewed(stored), table.read_bytes(), stored.read().estimates.course
    swapped = reviewed(stored, RolesSwapped())
    assert swapped["measures"]["child"]["words"] == first["measures"]["adult"]["words"]
    assert swapped["estimate"]["items"]["CONV"]["expected"] > first["estimate"]["items"]["CONV"]["expected"]
    assert (swapped["estimate"]["status"], swapped["estimate_stale"]) == ("final", False)
    assert stored.read().estimates.course[0].items != first_course[0].items
    assert swapped["corrected"]["utterances"] == swapped["corrected"]["of"]
    assert (stored.path / "first-version.csv").read_bytes() == first_table != table.read_bytes()
    undone = reviewed(stored, Undone())
    assert (undone["measures"], undone["estimate"]["items"]) == (first["measures"], first["estimate"]["items"])
    assert table.read_bytes() == first_table


def test_naming_a_voice_moves_all_it_said_but_correcting_a_role_moves_one_line(stored, reviewed):
    roles = [each.role for each in stored.read().utterances]
    assert roles[:2] == ["adult", "child"]
    assert reviewed(stored, RoleCorrected(id=2, role="adult"))["corrected"]["utterances"] == 1
    reviewed(stored, Undone(), VoiceNamed(id=2, role="adult"))
    assert all(each.role != role for each, role in zip(stored.read().utterances, roles, strict=True))


def test_a_span_left_out_is_left_out_of_the_estimate(stored, reviewed):
    summary = reviewed(stored, Marked(kind="excluded", text="Set-up", start_s=20))
    assert summary["estimate"]["status"] == "withheld"
    assert summary["estimate"]["exchanges"] == summary["measures"]["child"]["utterances"]["value"] == 2


def test_without_its_score_model_a_session_is_corrected_and_says_that_it_is_stale(stored, reviewed):
    stored.update_info(models={"score": {"name": str(stored.path / "gone"), "revision": "0"}})
    summary = reviewed(stored, Deleted(id=1))
    assert (summary["estimate_stale"], summary["corrected"]["deletions"]) == (True, 1)
    assert "cannot follow corrections" in stored.read().capture.alarms[-1].message
    assert "Stale." in (stored.path / "report.html").read_text(encoding="utf-8")
    stored.update_info(models={})
    assert not reviewed(stored)["estimate_stale"]
    assert not stored.read().capture.alarms[-1].active


def test_two_reviews_never_write_one_folder(stored):
    with closing(Review.open(stored.path)), pytest.raises(InputError, match="open in another"):
        Review.open(stored.path)
