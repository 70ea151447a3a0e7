"""A voice profile of format version 1, of the demo's synthetic examiner. Every later release must use it."""

import json
from pathlib import Path

import pytest

import asd_stream
from asd_stream.streamer.speakers.profiles import load_profile

VERSION_1 = Path(__file__).parents[2] / "fixtures" / "v1" / "voice.json"


def test_a_profile_of_version_1_names_the_examiner(clip, tmp_path):
    result = asd_stream.analyse(clip, out=tmp_path / "s", asr_model="tiny", language="en", voices=[VERSION_1])
    assert [each.role for each in result.utterances] == ["adult", "child"] * 3
    assert result.summary["roles"]["rests_on"][0] == "an enrolled voice"


def test_a_newer_profile_is_refused_by_name(tmp_path):
    (tmp_path / "v.json").write_text(json.dumps(json.loads(VERSION_1.read_bytes()) | {"format_version": 2}))
    with pytest.raises(asd_stream.AsdStreamError, match="format version 2"):
        load_profile(tmp_path / "v.json")
