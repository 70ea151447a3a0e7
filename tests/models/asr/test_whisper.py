import json
import shutil
from types import SimpleNamespace

import ctranslate2
import jiwer
import numpy as np
import pytest

from asd_stream.models import checkpoints
from asd_stream.models.asr.recogniser import Clip, TimedWord
from asd_stream.models.asr.whisper_checkpoint import whisper_checkpoint
from asd_stream.models.asr.whisper_network import WhisperNetwork, Window
from asd_stream.models.asr.whisper_words import in_one_script, timed_words, without_loop
from asd_stream.models.errors import DeviceError, ModelError
from asd_stream.streamer.asr.repetition import heard_apart
from asd_stream.streamer.conversation.words import word_forms

OPTIONS = {"threads": 1, "window_s": 10, "beam": 1}


def plain(words):
    return word_forms("".join(word.text for word in words))


def test_clips_of_unequal_length_get_the_words_that_they_get_alone(models, demo_audio, demo_script):
    clips = [demo_audio[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] for row in demo_script[2:5]]
    together = models.recognisers.general.network.apart([Window([clip]) for clip in clips], "en")
    for clip, words in zip(clips, together, strict=True):
        [alone] = models.recognisers.general.network.apart([Window([clip])], "en")
        assert plain(words) == plain(alone)
        assert 0 <= words[0].start_s < words[-1].end_s <= len(clip) / 16_000


def test_clips_that_share_a_window_keep_their_own_words_and_the_context_gives_none(models, demo_audio, demo_script):
    clips = [demo_audio[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] for row in demo_script]
    heard = models.recognisers.general.network.apart([Window([clips[3], clips[2]], [clips[0], clips[1]])], "en")
    assert list(map(plain, heard)) == [word_forms(demo_script[at]["text"]) for at in (3, 2)]


def test_a_loop_is_dropped_and_a_real_repetition_is_kept():
    spoken = [TimedWord(text, at * 0.3, (at + 1) * 0.3, 1) for at, text in enumerate(["red", "car"] * 3)]
    looped = [TimedWord(text, 1.8, 1.8, 1) for text in ["red", "car"] * 20]
    assert without_loop(spoken + looped) == spoken


def test_mandarin_is_written_in_one_script():
    assert in_one_script("zh")("換一首歌") == "换一首歌"
    assert in_one_script("ja")("換") == "換"


@pytest.mark.skipif(ctranslate2.get_cuda_device_count() > 0, reason="this machine has a GPU")
def test_a_gpu_that_does_not_work_is_passed_over_unless_asked_for(models, monkeypatch):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    network = WhisperNetwork(models.recognisers.general.network.checkpoint, device="auto", **OPTIONS)
    assert network.device == "cpu" and "CUDA" in network.gpu_fault
    with pytest.raises(DeviceError, match="--device cpu"):
        WhisperNetwork(models.recognisers.general.network.checkpoint, device="cuda", **OPTIONS)


def test_a_converted_folder_is_used_as_it_is_and_needs_its_tokenizer(models, tmp_path):
    folder = shutil.copytree(models.recognisers.general.network.checkpoint.folder, tmp_path / "mine")
    assert whisper_checkpoint(str(folder)).folder == folder
    (folder / "tokenizer.json").unlink()
    with pytest.raises(ModelError, match=r"tokenizer\.json"):
        whisper_checkpoint(str(folder))


def test_a_broken_conversion_heals_on_the_next_run(tmp_path, monkeypatch, demo_audio):
    source = checkpoints.download("openai/whisper-tiny", ["*.json", "*.txt", "model.safetensors"])
    monkeypatch.setenv("ASD_STREAM_CACHE", str(tmp_path))

    def cut_off(_, target):
        target.mkdir()
        (target / "model.bin").write_bytes(b"half")
        raise OSError("connection reset")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "convert", cut_off)
        with pytest.raises(ModelError, match="connection reset"):
            whisper_checkpoint(str(source))
    whisper = WhisperNetwork(whisper_checkpoint(str(source)), device="cpu", **OPTIONS)
    assert "thanks" in "".join(word.text for word in whisper.apart([Window([demo_audio[:48_000]])], "en")[0])


def test_a_minute_of_speech_with_no_cuts_given_is_transcribed_to_its_end(models, demo_audio, demo_script):
    audio = demo_audio[: int(demo_script[15]["end_s"] * 16_000)]
    [words] = heard_apart(models.recognisers.general, [Clip(audio, slice(0, len(audio)), np.ones(1))], [], "en")
    script = " ".join(form for row in demo_script[:16] for form in word_forms(row["text"]))
    assert len(audio) > 50 * 16_000
    assert jiwer.wer(script, " ".join(plain(words))) < 0.3
    assert words[-1].end_s == pytest.approx(demo_script[15]["end_s"], abs=1)


def test_words_that_are_heard_rightly_are_probable(models, demo_audio, demo_script):
    clips = [demo_audio[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] for row in demo_script[:6]]
    heard = [models.recognisers.general.network.apart([Window([clip])], "en")[0] for clip in clips]
    assert min(np.mean([word.probability for word in words]) for words in heard) > 0.6


def test_no_digit_can_be_written(models):
    network = models.recognisers.general.network
    tokenizer = network._tokenizer("en")
    for text in (" 3", "57", " 2019"):
        assert set(tokenizer.encode(text)) & set(network._suppressed("en"))


def test_cantonese_is_heard_by_a_whisper_that_has_no_code_for_it(models, demo_audio):
    assert models.recognisers.general.connected([demo_audio[:80_000]], "yue") != [[]]


def test_alignment_heads_that_name_missing_layers_are_mended_in_a_copy(models, tmp_path, monkeypatch, demo_audio):
    folder = shutil.copytree(models.recognisers.general.network.checkpoint.folder, tmp_path / "distilled")
    config = json.loads((folder / "config.json").read_bytes()) | {"alignment_heads": [[3, 1], [9, 4]]}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("ASD_STREAM_CACHE", str(tmp_path / "cache"))
    whisper = WhisperNetwork(whisper_checkpoint(str(folder)), device="cpu", **OPTIONS)
    assert "thanks" in plain(whisper.connected([demo_audio[:48_000]], "en")[0])
    assert json.loads((folder / "config.json").read_bytes()) == config


def test_a_checkpoint_with_no_generation_config_works(tmp_path, monkeypatch, demo_audio):
    source = checkpoints.download("openai/whisper-tiny", ["*.json", "*.txt", "model.safetensors"])
    folder = shutil.copytree(source, tmp_path / "tuned", ignore=shutil.ignore_patterns("generation_config.json"))
    monkeypatch.setenv("ASD_STREAM_CACHE", str(tmp_path / "cache"))
    whisper = WhisperNetwork(whisper_checkpoint(str(folder)), device="cpu", **OPTIONS)
    assert whisper.languages(demo_audio[:96_000])["en"] > 0.9
    assert "thanks" in plain(whisper.connected([demo_audio[:48_000]], "en")[0])


def test_digits_said_one_by_one_are_a_word_each(models):
    tokenizer = models.recognisers.general.network._tokenizer("en")
    tokens = tokenizer.encode(" Eight-zero-nine, twenty-one")
    alignment = SimpleNamespace(alignments=[(at, at) for at in range(len(tokens))], text_token_probs=[1] * len(tokens))
    assert plain(timed_words(tokenizer, tokens, alignment)) == ["eight", "zero", "nine", "twenty-one"]
