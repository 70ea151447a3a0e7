"""Each export is read by another reader than the one that wrote it, and then by our own import."""

from dataclasses import replace

import openpyxl
import parselmouth
import pylangacq
import pytest
import rustling
import webvtt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyannote.database.util import load_rttm

from asd_stream.models.errors import InputError
from asd_stream.offline.exporting import WRITERS
from asd_stream.offline.formats.document import Document
from asd_stream.offline.formats.reading import ReadOptions, read_transcripts
from asd_stream.offline.tables import reading as tables
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance

LINES = [
    (0.5, 2.25, "adult", 'Café at 3:30, or "later"?'),
    (2.0, 4.0, "child", "=SUM(A1) <b>& 007 isn't it!"),
    (3.5, 4.5, "child", ""),
    (5.0, 6.125, "other", "我们去公园。"),
    (3600.0, 3601.0, "adult", "Um, well-done."),
]
SPANS = [line[:3] for line in LINES]


def document_of(lines):
    utterances = [
        Utterance(
            id=id_,
            start_s=start,
            end_s=end,
            role=role,
            role_confidence=1,
            text=text,
            kind="speech" if text else "vocalisation",
        )
        for id_, (start, end, role, text) in enumerate(lines)
    ]
    return Document("visit 1", utterances, Facts(age=7.5, participant="P1"), "en", "Made for a test.")


@pytest.fixture
def export(tmp_path):
    def export(format_, document=None):
        suffix, write = WRITERS[format_]
        write(document or document_of(LINES), path := tmp_path / f"visit{suffix}")
        return path

    return export


def content(utterances):
    return [(each.start_s, each.end_s, each.role, each.kind, word_forms(each.text)) for each in utterances]


def test_chat_passes_a_strict_reader(export):
    chat = pylangacq.read_chat(str(export("chat")), strict=True)
    roles = {"CHI": "child", "INV": "adult", "OTH": "other"}
    assert [(*(ms / 1000 for ms in each.time_marks), roles[each.participant]) for each in chat.utterances()] == SPANS
    assert chat.words(by_utterance=True)[3:] == [["我们", "去", "公园", "."], ["well-done", "."]]
    assert chat.ages()[0].in_months() == 90


def test_elan_is_read_by_rustling(export):
    tiers = rustling.read_elan(str(export("elan"))).tiers()[0]
    found = [
        (each.start_time / 1000, each.end_time / 1000, tier.participant, each.value)
        for tier in tiers.values()
        for each in tier.annotations
    ]
    assert [each[:3] for each in sorted(found)] == SPANS
    assert sorted(found)[0] == LINES[0]


def test_a_textgrid_is_read_by_praat(export):
    grid, call, found = parselmouth.read(str(export("textgrid"))), parselmouth.praat.call, []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        for number in range(1, call(grid, "Get number of intervals", tier) + 1):
            start, end, label = (
                call(grid, f"Get {what} of interval", tier, number) for what in ("start time", "end time", "label")
            )
            found += [(start, end, call(grid, "Get tier name", tier).split()[0], label)] if label else []
    assert [each[:3] for each in sorted(found)] == SPANS
    assert {LINES[0], LINES[3]} <= set(found)


def test_rttm_is_read_by_pyannote(export):
    tracks = load_rttm(export("rttm"))["visit_1"].itertracks(yield_label=True)
    assert [(segment.start, segment.end, role) for segment, _, role in tracks] == SPANS
    assert [
        (each.start_s, each.end_s, each.role) for each in read_transcripts([export("rttm")], ReadOptions()).utterances
    ] == SPANS


def test_captions_are_read_by_webvtt(export):
    cues = webvtt.read(str(export("vtt")))
    assert [(cue.start, cue.voice) for cue in cues][::4] == [("00:00:00.500", "adult"), ("01:00:00.000", "adult")]
    assert cues[1].text == LINES[1][3]
    assert len(cues) == len(LINES)


def test_tables_keep_a_formula_as_text(export, rows_of):
    cells = [row[4] for row in openpyxl.load_workbook(export("xlsx")).active.iter_rows(min_row=2)]
    assert (cells[1].value[:4], cells[1].data_type, cells[3].value) == ("=SUM", "s", "我们去公园。")
    rows = rows_of(export("csv"))
    assert (rows[1]["text"][:5], rows[3]["text"]) == ("'=SUM", "我们去公园。")


def test_salt_follows_its_conventions(export):
    lines = export("salt").read_text(encoding="utf-8").splitlines()
    assert lines[:4] == ["$ Child, Examiner, Other", "+ Language: English", "+ ParticipantId: P1", "+ CA: 7;6"]
    assert [line for line in lines[4:] if line[0] != "="][3:] == [
        "C {vocalisation}.",
        "O 我们 去 公园.",
        "E (Um) well-done.",
        "- 60:01",
    ]


@pytest.mark.parametrize("format_", ["chat", "elan", "textgrid", "salt", "csv", "xlsx"])
@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab X01é我们'-.,?\"=+*@%&$<>[](){}/_:;|\t\n", max_size=14), max_size=6))
def test_export_then_import_keeps_roles_words_and_times(export, format_, texts):
    more = [(4000 + at, 4000.501 + at, "child", f"so {text}") for at, text in enumerate(texts)]
    more = [line for line in more if "XXX" not in line[3]]  # In every format, that means unintelligible.
    document = document_of(LINES + more)
    assert content(read_transcripts([export(format_, document)], ReadOptions()).utterances) == content(
        document.utterances
    )


@pytest.mark.parametrize("format_", [name for name in WRITERS if name != "vtt"])
def test_an_import_past_the_limit_is_refused(export, format_, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", len(LINES) - 1)
    with pytest.raises(InputError, match=r"over 4 \w+, the limit"):
        read_transcripts([export(format_)], ReadOptions())


@pytest.mark.parametrize("format_", ["chat", "salt"])
def test_what_a_transcriber_marked_survives(export, format_):
    document = document_of([(None, None, "child", "the um the big dog")])
    marked = document.utterances[0].model_copy(update={"tokens": ("the", "big", "dog"), "unintelligible": True})
    found = read_transcripts([export(format_, replace(document, utterances=[marked]))], ReadOptions())
    assert (found.age, found.language) == (7.5, "en")
    assert found.utterances == [marked.model_copy(update={"id": 1, "text": "the um the big dog."})]
    with pytest.raises(InputError, match="ELAN needs times"):
        export("elan", document)


def test_the_command_writes_each_format_and_overwrites_nothing(command, tmp_path, write_script):
    command("batch", write_script(tmp_path / "a.csv"), "--out", tmp_path / "study", "--measures-only")
    out = tmp_path / "exports"
    assert command("export", tmp_path / "study", "--format", ",".join(WRITERS), "--out", out).code == 0
    assert {path.name for path in out.iterdir()} == {f"a{suffix}" for suffix, _ in WRITERS.values()}
    (out / "a.cha").write_text("edited")
    again = command("export", tmp_path / "study" / "a", "--out", out / "a.cha")
    assert (again.code, (out / "a.cha").read_text()) == (1, "edited")
    assert "--overwrite" in again.err
    assert "--format should be" in command("export", tmp_path / "study", "--format", "docx").err


def test_numbers_only_leaves_out_all_that_identifies(command, tmp_path, write_script, rows_of):
    for name in ("smith-a", "smith-b"):
        write_script(tmp_path / f"{name}.csv")
    (tmp_path / "list.csv").write_text(
        "file,participant,visit,age,examiner\nsmith-a.csv,Jo Smith,2024-11-05,8.123,Dr Who\n"
        "smith-b.csv,Jo Smith,2023-02-01,6.4,\n"
    )
    command("batch", tmp_path / "list.csv", "--out", tmp_path / "study", "--ignore-scope")
    assert command("export", tmp_path / "study", "--numbers-only", "--out", tmp_path / "shared").code == 0
    everything = b"".join(path.read_bytes() for path in (tmp_path / "shared").iterdir()).lower()
    for secret in ("smith", "2024-", "2023-", "8.12", "dr who", "journey", tmp_path.name):
        assert secret.encode() not in everything
    shared, own = rows_of(tmp_path / "shared" / "numbers.csv"), rows_of(tmp_path / "study" / "sessions.csv")
    assert [(row["participant"], row["visit"], row["age"]) for row in shared] == [
        ("P1", "2", "8.1"),
        ("P1", "1", "6.4"),
    ]
    assert shared[0]["child_words"] == own[0]["child_words"] != ""
    assert shared[0]["CONV_expected"] == own[0]["CONV_expected"] != ""
    assert shared[0]["estimate_basis"].startswith("FOR RESEARCH ONLY")
    assert "not a diagnosis" in shared[0]["estimate_notice"]
    dictionary = (tmp_path / "study" / "dictionary.csv").read_bytes()
    command("export", tmp_path / "study", "--numbers-only", "--out", tmp_path / "study")
    assert (tmp_path / "study" / "dictionary.csv").read_bytes() == dictionary
    assert [row["column"] for row in rows_of(tmp_path / "study" / "numbers-dictionary.csv")] == list(shared[0])
