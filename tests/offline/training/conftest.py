"""A small simulated study, written out as a clinic would have it."""

import csv
import string

import numpy as np
import pytest

QUESTIONS = ["What did you do today?", "Tell me about your school.", "Who do you play with?"]
REPLIES = ["Not much.", "I went out with my friend and we played in the park until it got dark."]


@pytest.fixture(scope="package")
def write_study():
    """A transcript for each participant. OINF and CONV rise as replies shorten; INS is noise; ARSC is absent."""

    def write(folder, numbers, exchanges=12):
        (folder / "transcripts").mkdir(parents=True)
        labels = [["Study ID", "Age", "Sex", "Examiner", "ados_oinf", "ados_conv", "ados_ins"]]
        for number in numbers:
            rng, code = np.random.default_rng(number), number % 3
            lines = [["start_s", "end_s", "speaker", "text"]]
            for at in range(0, 12 * exchanges, 12):
                lines.append([at, at + 4, "adult", rng.choice(QUESTIONS)])
                lines.append([at + 5, at + 11, "child", REPLIES[int(rng.random() < 0.95 - 0.45 * code)]])
            with (folder / "transcripts" / f"P{number}.csv").open("w", newline="") as file:
                csv.writer(file).writerows(lines)
            examiner = ["Lee", "LEE", "<b>Ng</b>", "=Ruiz"][number % 4]
            labels.append(
                [f"P{number}", 6 + number % 7, "FM"[number % 2], examiner, code, code, rng.choice([0, 1, 2, 3, 8])]
            )
        with (folder / "scores.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["ADOS scores"], [], *labels])
        return [
            folder / "transcripts",
            "--labels",
            folder / "scores.csv",
            "--study",
            folder / "study",
            "--language",
            "en",
        ]

    return write


@pytest.fixture(scope="package")
def tiny_bert(tmp_path_factory):
    """An untrained BERT that knows the study's words."""
    import torch
    from transformers import BertConfig, BertForPreTraining, BertTokenizer

    words = " ".join(QUESTIONS + REPLIES).lower().translate(str.maketrans("", "", string.punctuation)).split()
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "?", *sorted(set(words))]
    folder = tmp_path_factory.mktemp("tiny-bert")
    BertTokenizer(vocab={word: id_ for id_, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertForPreTraining(BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained(folder)
    return folder
