"""The whole engine with real models, through the API that pushes samples."""

from itertools import groupby

import jiwer
import numpy as np
import pytest
import soundfile

import asd_stream
from asd_stream.offline.recipes import rooms
from asd_stream.streamer.conversation.words import word_forms

QUICK = {"asr_model": "tiny", "language": "en", "first_speaker": "adult"}


def pushed(audio, sizes=(16_000,), **options):
    stream, events, at = asd_stream.Stream(**QUICK | options), [], 0
    for size in np.resize(sizes, len(audio) // min(sizes) + 1):
        if at < len(audio):
            events += stream.push(audio[at : at + size])
            at += size
    return events + stream.finish(), stream.result


def plain(texts):
    return " ".join(word for text in texts for word in word_forms(text))


def turns(result):
    return [role for role, _ in groupby(each.role for each in result.utterances if each.text)]


def said(result):
    return [(each.role, each.text) for each in result.utterances]


@pytest.fixture(scope="module")
def opening(demo_audio, demo_script):
    return demo_audio[: int((demo_script[3]["end_s"] + 0.2) * 16_000)]


@pytest.fixture(scope="module")
def expected(opening):
    return pushed(opening)


@pytest.fixture(scope="module")
def lines(demo_audio, demo_script):
    return [demo_audio[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] for row in demo_script]


def test_the_opening_is_heard_as_written(expected, demo_script):
    events, result = expected
    assert [each.role for each in result.utterances] == ["adult", "child", "adult", "child"]
    assert (
        jiwer.wer(plain(row["text"] for row in demo_script[:4]), plain(each.text for each in result.utterances)) < 0.2
    )
    for utterance, row in zip(result.utterances, demo_script, strict=False):
        assert (utterance.start_s, utterance.end_s) == pytest.approx((row["start_s"], row["end_s"]), abs=0.25)
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert (events[0].type, events[-1].type) == ("session_started", "session_ended")


@pytest.mark.parametrize("sizes", [(10**6,), (160,), (1, 511, 7_000, 513, 2)])
def test_block_size_does_not_change_the_events(opening, expected, sizes):
    assert pushed(opening, sizes)[0] == expected[0]


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1), (1, 1)])
def test_a_dead_or_inverted_channel_gives_what_mono_does(opening, expected, gains):
    assert said(pushed(opening[:, None] * np.float32(gains))[1]) == said(expected[1])


def test_a_very_quiet_recording_is_heard(opening):
    assert turns(pushed(opening / 100)[1]) == ["adult", "child"] * 2


@pytest.mark.parametrize(
    "weakened",
    [
        lambda audio: audio / 10,
        lambda audio: rooms.in_phone_band(audio) / 3,
        lambda audio: (sound := rooms.whispered(audio, np.random.default_rng(0))) * audio.std() / sound.std() / 2,
    ],
    ids=["20 dB down", "on the phone", "whispering"],
)
def test_a_weak_child_keeps_their_words(lines, demo_script, weakened):
    talk = [np.pad(weakened(line) if at % 2 else line, (0, 12_000)) for at, line in enumerate(lines[:8])]
    noise = np.random.default_rng(0).standard_normal(sum(map(len, talk))) / 2_000
    result = pushed(np.concatenate(talk) + noise, asr_model="small")[1]
    assert turns(result) == ["adult", "child"] * 4
    heard = plain(each.text for each in result.utterances if each.role == "child")
    assert jiwer.wer(plain(row["text"] for row in demo_script[1:8:2]), heard) < 0.15


def test_quiet_speech_on_a_dc_offset_is_heard(opening, demo_script):
    heard = plain(each.text for each in pushed(opening / 30 + 0.4)[1].utterances)
    assert jiwer.wer(plain(row["text"] for row in demo_script[:4]), heard) < 0.2


def test_integers_at_another_rate_are_heard(opening):
    pcm = (np.repeat(opening, 3) * 32767).astype(np.int16)
    assert "bus was late" in pushed(pcm, (4_800,), rate=48_000)[1].utterances[1].text


@pytest.mark.parametrize("audio", [np.zeros(0), np.ones(160), np.ones(16_001), np.full(900, np.nan)])
def test_odd_scraps_of_audio_give_no_utterance(audio):
    events, result = pushed(audio)
    assert not result.utterances
    assert events[-1].duration_s == round(len(audio) / 16_000, 3)


def test_minutes_of_silence_and_noise_give_no_words():
    random = np.random.default_rng(0)
    hiss = random.standard_normal(40 * 16_000)
    knocks = hiss * np.exp(-(np.arange(len(hiss)) % 11_000) / 300)
    hum = np.sin(np.arange(len(hiss)) * 2 * np.pi * 240 / 16_000) + hiss / 10
    assert not pushed(np.concatenate([0 * hiss, hiss / 20, knocks / 4, hum / 10]))[1].utterances


def test_a_short_clip_gives_its_phrase_once(lines):
    assert plain(each.text for each in pushed(lines[3])[1].utterances) == "only my shoes"


@pytest.mark.parametrize("pause_s", [0.15, 0.3, 0.6])
def test_a_phrase_that_is_repeated_stays_repeated(lines, pause_s):
    audio = np.tile(np.pad(lines[3], (0, int(pause_s * 16_000))), 4)
    assert plain(each.text for each in pushed(audio, asr_model="small")[1].utterances).count("only my shoes") == 4


@pytest.mark.parametrize("asr_model", ["small", "parakeet"])
def test_echoes_and_repeats_outlast_the_context(lines, tmp_path, asr_model):
    talk = [np.pad(lines[at], (0, 11_000)) for at in (0, 1, 2, 2, 3, 3, 3, 3, 4, 4)]
    soundfile.write(tmp_path / "a.wav", np.concatenate(talk), 16_000)
    result = asd_stream.analyse(tmp_path / "a.wav", out=tmp_path / "s", **QUICK | {"asr_model": asr_model})
    heard = [plain([each.text]) for each in result.utterances]
    assert (heard[2], heard[4:8], heard[8]) == (heard[3], ["only my shoes"] * 4, heard[9])
    assert all(heard)


def test_thanks_are_kept(lines):
    assert plain(each.text for each in pushed(lines[-1])[1].utterances).endswith("thank you")


def test_the_language_is_found_from_speech(opening):
    events, _ = pushed(np.pad(opening, (35 * 16_000, 0)), language=None)
    assert [event.code for event in events if event.type == "language"] == ["en"]


def test_instant_hand_overs_are_split_and_the_words_go_to_their_speakers(lines, demo_script, tmp_path):
    chosen = [0, 1, 2, 19, 4, 21, 6, 29]
    soundfile.write(tmp_path / "a.wav", np.concatenate([lines[index] for index in chosen]), 16_000)
    result = asd_stream.analyse(tmp_path / "a.wav", out=tmp_path / "s", **QUICK)
    for role in ("adult", "child"):
        script = plain(demo_script[index]["text"] for index in chosen if demo_script[index]["role"] == role)
        assert jiwer.wer(script, plain(each.text for each in result.utterances if each.role == role)) < 0.2


def test_a_microphone_each_settles_roles_whatever_the_voices_and_gains(lines):
    """One voice reads both parts, with no pause, so only the channels can tell them apart."""
    placed = [
        lines[index][:, None] * gains for index, gains in zip((0, 2, 4, 6), [(1, 0.15), (0.4, 0.6)] * 2, strict=True)
    ]
    result = pushed(np.concatenate(placed), channels=["child", "adult"], first_speaker=None)[1]
    assert turns(result) == ["child", "adult"] * 2
    assert result.summary["roles"]["rests_on"] == ["a microphone each"]


def test_samples_of_the_wrong_shape_are_refused():
    stream = asd_stream.Stream(**QUICK)
    with pytest.raises(asd_stream.AsdStreamError, match=r"\(samples, channels\)"):
        stream.push(np.zeros((2, 16_000)))
    stream.finish()
    with pytest.raises(asd_stream.AsdStreamError, match="has finished"):
        stream.push(np.zeros(16_000))
