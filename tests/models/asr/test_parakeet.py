"""The real Parakeet, which the first run downloads and converts."""

import jiwer
import numpy as np
import pytest
import regex
import soundfile
from transformers import ParakeetFeatureExtractor

import asd_stream
from asd_stream.models.asr.parakeet import _spectra
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.loading import load_recognisers
from asd_stream.streamer.settings import load_settings


@pytest.fixture(scope="module")
def recognisers():
    return load_recognisers(load_settings("accurate"))


def test_its_spectra_are_those_of_transformers(demo_audio):
    audio = demo_audio[:160_000]
    [expected] = ParakeetFeatureExtractor(feature_size=128)(audio, sampling_rate=16_000)["input_features"]
    assert np.abs(_spectra(audio)[:-1] - np.asarray(expected)[:-1]).max() < 0.05


def test_whisper_serves_the_languages_that_it_lacks_and_checks_the_rest(recognisers):
    assert [recognisers.of(code).engine for code in ("en", "uk", "zh")] == ["parakeet", "parakeet", "whisper"]
    assert (recognisers.second_of("en").engine, recognisers.second_of("zh")) == ("whisper", None)


def test_it_writes_only_in_the_script_of_the_language(recognisers, demo_audio):
    [words] = recognisers.of("ru").connected([demo_audio[:160_000]], "ru")
    assert not regex.search(r"[\p{Latin}\d]", "".join(word.text for word in words))


def test_the_accurate_preset_gives_each_line_its_words(tmp_path, demo_audio, demo_script):
    soundfile.write(tmp_path / "a.wav", demo_audio[: int((demo_script[9]["end_s"] + 0.2) * 16_000)], 16_000)
    result = asd_stream.analyse(tmp_path / "a.wav", out=tmp_path / "s", config="accurate", first_speaker="adult")
    for role in ("adult", "child"):
        script = " ".join(row["text"] for row in demo_script[:10] if row["role"] == role)
        heard = " ".join(each.text for each in result.utterances if each.role == role)
        assert jiwer.wer(" ".join(word_forms(script)), " ".join(word_forms(heard))) < 0.08
    summary = result.summary
    assert (summary["language"], summary["engines"], summary["fillers_from"]) == ("en", ["parakeet"], ["parakeet"])
    assert summary["quality"]["doubtful_words"] < 0.1 * summary["quality"]["heard_words"]
