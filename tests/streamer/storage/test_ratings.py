import pytest

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import CodesGiven, Redacted
from asd_stream.streamer.storage.ratings import ratings_of


def test_codes_are_kept_by_rater_and_stay_out_of_the_log(stored, reviewed):
    given = [("Lee", {"conv": 1}), ("Ng", {"CONV": 8, "SA": 17}), ("LEE ", {"CONV": 2}), (None, {"CONV": 2})]
    given += [("By mistake", {"INS": 0}), ("By mistake", {})]
    reviewed(stored, *(CodesGiven(rater=rater, codes=codes) for rater, codes in given), Redacted(start_s=0, end_s=1))
    assert ratings_of(stored) == {"Lee": {"CONV": 2}, "Ng": {"CONV": 8, "SA": 17}, None: {"CONV": 2}}
    assert b'"SA"' not in stored.events.read_bytes() + stored.summary.read_bytes()


def test_a_coded_session_is_one_that_batch_must_keep(stored, reviewed):
    with pytest.raises(InputError, match="OINF is coded from 0 to 2"):
        reviewed(stored, CodesGiven(rater="Lee", codes={"OINF": 3}))
    assert not stored.read().touched
    reviewed(stored, CodesGiven(rater="Lee", codes={"OINF": 2}))
    assert stored.read().touched
