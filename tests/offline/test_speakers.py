"""Enrolling voices, other speaker models, and training a site's ProtoNet."""

import csv
import json
from functools import partial

import numpy as np
import pytest
import soundfile
import soxr
import torch
from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
from speechbrain.lobes.models.Xvector import Xvector
from speechbrain.processing.features import InputNormalization

import asd_stream
from asd_stream.cli import main
from asd_stream.models.errors import InputError, ModelError
from asd_stream.models.voice import embedders
from asd_stream.models.voice.embedders import load_embedder
from asd_stream.models.voice.model import VoiceSample
from asd_stream.offline.speakers import site
from asd_stream.offline.speakers.evaluation import evaluate, macro_f1
from asd_stream.offline.speakers.training import LabelledSession
from asd_stream.streamer.speakers.profiles import load_profile
from asd_stream.streamer.storage.evidence import Evidence

QUICK = {"asr_model": "tiny", "language": "en"}
NETWORKS = {
    "Xvector.Xvector": (Xvector, {"in_channels": 24, "tdnn_channels": [16] * 5, "lin_neurons": 20}),
    "ECAPA_TDNN.ECAPA_TDNN": (ECAPA_TDNN, {"input_size": 24, "channels": [16] * 4 + [48], "lin_neurons": 20}),
}


def labelled(path, audio, script, speed=1.0):
    """A recording and its table. Played at another speed, its two speakers are two new ones."""
    soundfile.write(path, soxr.resample(audio[: int(script[-1]["end_s"] * 16_000)], 16_000 * speed, 16_000), 16_000)
    with path.with_suffix(".csv").open("w", newline="") as file:
        rows = [(row["start_s"] / speed, row["end_s"] / speed, row["role"]) for row in script]
        csv.writer(file).writerows([("start_s", "end_s", "role"), *rows])
    return path


def save_as_speechbrain_does(folder, kind):
    """Random weights, in the layout of SpeechBrain's published speaker models."""
    network, options = NETWORKS[kind]
    folder.mkdir()
    torch.save(network(**options).state_dict(), folder / "embedding_model.ckpt")
    centring = InputNormalization(norm_type="global", std_norm=False)
    centring(torch.randn(4, 1, 20) / 100, torch.ones(4))
    centring._save(folder / "mean_var_norm_emb.ckpt")
    (folder / "hyperparams.yaml").write_text(f"""
pretrained_path: somebody/elsewhere
compute_features: !new:speechbrain.lobes.features.Fbank {{n_mels: 24}}
mean_var_norm: !new:speechbrain.processing.features.InputNormalization {{norm_type: sentence, std_norm: False}}
mean_var_norm_emb: !new:speechbrain.processing.features.InputNormalization {{norm_type: global, std_norm: False}}
embedding_model: !new:speechbrain.lobes.models.{kind} {json.dumps(options)}
classifier: !new:torch.nn.Identity
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    mean_var_norm_emb: !ref <mean_var_norm_emb>
    embedding_model: !ref <embedding_model>
    classifier: !ref <classifier>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
        mean_var_norm_emb: !ref <mean_var_norm_emb>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
        mean_var_norm_emb: !ref <pretrained_path>/mean_var_norm_emb.ckpt
""")
    return folder


def test_an_enrolled_examiner_wins_over_how_old_the_voices_sound(tmp_path, clip, demo_audio, demo_script):
    young = [
        demo_audio[int(row["start_s"] * 16_000) : int((row["end_s"] + 0.4) * 16_000)] for row in demo_script[19:28:2]
    ]
    soundfile.write(tmp_path / "examiner.wav", np.concatenate(young), 16_000)
    assert main(["enroll", str(tmp_path / "examiner.wav"), "--out", str(tmp_path / "voice.json")]) == 0
    result = asd_stream.analyse(clip, out=tmp_path / "s", voices=[tmp_path / "voice.json"], **QUICK)
    assert [each.role for each in result.utterances] == ["child", "adult"] * 3
    assert result.summary["roles"]["rests_on"] == ["an enrolled voice"]
    with pytest.raises(InputError, match="another speaker model"):
        load_profile(tmp_path / "voice.json", "something else")


def test_five_labelled_utterances_a_role_make_a_profile(tmp_path, demo_audio, demo_script):
    path = labelled(tmp_path / "a.wav", demo_audio, demo_script[:10])
    assert main(["enroll", str(path), "--labels", str(path.with_suffix(".csv")), "--out", str(tmp_path / "v")]) == 0
    assert [each.role for each in load_profile(tmp_path / "v")] == ["adult", "child"] * 5


def test_silence_cannot_be_enrolled(tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", np.zeros(160_000), 16_000)
    assert main(["enroll", str(tmp_path / "a.wav"), "--out", str(tmp_path / "v")]) == 1
    assert "of speech was found" in capsys.readouterr().err
    assert not (tmp_path / "v").exists()


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_speechbrain_folder_gives_a_sessions_embeddings(tmp_path, clip, kind):
    folder = save_as_speechbrain_does(tmp_path / "model", kind)
    result = asd_stream.analyse(clip, out=tmp_path / "s", speaker_model=folder, **QUICK)
    embeddings = [each.embedding for each in Evidence(result.folder / "evidence.sqlite").voices().values()]
    assert np.shape(embeddings) == (len(result.utterances), 20)
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx(1)


def test_a_speechbrain_hub_name_is_fetched_once_and_gives_the_same_vector_each_time(
    models, tmp_path, monkeypatch, demo_audio
):
    downloads = [save_as_speechbrain_does(tmp_path / "abc123", "Xvector.Xvector")]
    monkeypatch.setenv("ASD_STREAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(embedders, "download", lambda *_: downloads.pop())
    first, second = (load_embedder("lab/voices", models.voice) for _ in range(2))
    assert first.revision == "abc123"
    assert np.array_equal(*(model.xvector(VoiceSample(demo_audio[20_000:21_000])) for model in (first, second)))


def test_a_folder_that_is_no_model_is_refused(models, tmp_path):
    with pytest.raises(ModelError, match="SpeechBrain"):
        load_embedder(str(tmp_path), models.voice)


def test_a_site_trains_a_protonet_and_uses_it(tmp_path, clip, demo_audio, demo_script, monkeypatch, capsys):
    monkeypatch.setattr(site, "evaluate", partial(evaluate, draws=5, steps=30))
    (tmp_path / "site").mkdir()
    for name, speed in {"p1": 0.93, "p2": 1.07}.items():
        labelled(tmp_path / "site" / f"{name}.wav", demo_audio, demo_script[:16], speed)
    assert main(["train-speaker", str(tmp_path / "site"), "--out", str(tmp_path / "model")]) == 0
    assert "spectral purity" in capsys.readouterr().out
    card = json.loads((tmp_path / "model" / "speaker-model.json").read_bytes())
    assert card["participants"] == ["p1", "p2"]
    assert card["results"]["5-shot macro-F1"]["ProtoNet"] > 90
    result = asd_stream.analyse(clip, out=tmp_path / "s", speaker_model=tmp_path / "model", **QUICK)
    assert [each.role for each in result.utterances] == ["adult", "child"] * 3
    assert main(["train-speaker", str(result.folder), "--out", str(tmp_path / "again")]) == 1
    assert "Nobody has checked the roles" in capsys.readouterr().err


def test_the_protonet_learns_what_parts_speakers_and_the_baseline_cannot():
    """Simulated x-vectors: speakers differ in 4 of 64 values, with no side for children. The rest is noise."""
    torch.manual_seed(0)
    scale = torch.tensor([0.15] * 4 + [1.0] * 60)

    def speaker():
        voice = torch.nn.functional.pad(torch.randn(4), (0, 60))
        return torch.nn.functional.normalize(voice + scale * torch.randn(30, 64))

    table = evaluate(
        [LabelledSession(f"p{index % 2}", speaker(), speaker()) for index in range(40)], draws=2, steps=300
    )
    few_shot, purity = table["5-shot macro-F1"], table["k-means purity"]
    assert few_shot["ProtoNet"] > few_shot["x-vectors, untrained"] + 5
    assert few_shot["baseline"] < 65 < few_shot["ProtoNet"]
    assert few_shot["baseline with test-time back-propagation"] > few_shot["baseline"]
    assert set(purity) == set(table["spectral purity"]) == {"x-vectors", "Siamese", "ProtoNet"}


def test_macro_f1_by_hand():
    assert macro_f1(torch.tensor([0, 0, 0, 1]), torch.tensor([0, 0, 1, 1])) == pytest.approx((4 / 5 + 2 / 3) / 2)
