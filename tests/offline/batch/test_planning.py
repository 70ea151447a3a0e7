import shutil

import openpyxl
import pytest

from asd_stream.offline.batch.planning import plan
from asd_stream.offline.formats.reading import ReadOptions
from asd_stream.streamer.events.facts import Facts

MANIFEST = """file,participant,visit,age,language,examiner,module,transcript,start,end
a.wav,P1,1,12.5,en,AB,3,,1.5,8
in/b.wav,P1,1,,,,,,,
a.wav,José,2,9,zh,,,a.tsv,,
"""
CHAT = (
    "@UTF8\n@Begin\n@Languages:\tspa\n@Participants:\tCHI Child\n@ID:\tspa|t|CHI|4;06.||||Child|||\n*CHI:\tsí .\n@End\n"
)


@pytest.fixture
def folder(tmp_path, clip, write_script):
    (tmp_path / "in").mkdir()
    shutil.copy(clip, tmp_path / "a.wav")
    shutil.copy(clip, tmp_path / "in" / "b.wav")
    write_script(tmp_path / "a.csv")
    (tmp_path / "a.csv").rename(tmp_path / "a.tsv")
    return tmp_path


def listed(folder, text, facts=None):
    (folder / "list.csv").write_text(text, encoding="utf-8", newline="")
    return plan([folder / "list.csv"], facts or Facts(), ReadOptions())


def outline(jobs):
    return [
        (
            job.error,
            job.facts,
            job.language,
            [([file.name for file in part.files], part.start_s, part.end_s) for part in job.parts],
        )
        for job in jobs
    ]


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        "\ufeffAutumn visits\r\n\r\n" + MANIFEST.replace(",", ";").replace(".5", ",5").replace("\n", "\r\n;;;\r\n"),
        MANIFEST.replace("file,participant,visit,age", "Audio File,Subject ID,Timepoint,AGE (years)"),
        MANIFEST.replace("in/", "in\\")
        .replace("12.5,en", "12;06,English")
        .replace("zh", "Mandarin")
        .replace(",8", ",0:08"),
        MANIFEST.replace(",age", ",age_months").replace("12.5", "150").replace(",9,", ",108,").replace(",1,", ",1.0,"),
    ],
    ids=range(5),
)
def test_a_manifest_as_people_save_it(folder, text):
    assert outline(listed(folder, text)) == [
        (
            None,
            Facts(age=12.5, participant="P1", visit="1", examiner="AB", module="3"),
            "en",
            [(["a.wav"], 1.5, 8), (["b.wav"], 0, None)],
        ),
        (None, Facts(age=9, participant="José", visit="2"), "zh", [(["a.wav", "a.tsv"], 0, None)]),
    ]


def test_a_workbook_gives_the_same_as_its_csv(folder):
    book = openpyxl.Workbook()
    for line in MANIFEST.splitlines():
        book.active.append([float(cell) if cell[:1].isdigit() else cell or None for cell in line.split(",")])
    book.save(folder / "list.xlsx")
    assert plan([folder / "list.xlsx"], Facts(), ReadOptions()) == listed(folder, MANIFEST)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("12.5", "twelve", "row 2: age 'twelve'"),
        ("in/b.wav", "c.wav", "row 3: there is no file"),
        ("P1,1,,", "P1,1,13,", "row 3 has another age than row 2"),
        ("1.5,8", "9,8", "row 2 ends before it starts"),
        ("1.5,8", "5:30:00,", "before the start"),
        (",en,", ",Elvish,", "row 2: language"),
    ],
)
def test_a_bad_row_fails_its_session_alone(folder, old, new, cause):
    first, second = listed(folder, MANIFEST.replace(old, new))
    assert cause in first.error
    assert second.error is None


def test_an_option_outranks_the_manifest_and_that_the_header(folder):
    for name in "cd":
        (folder / f"{name}.cha").write_text(CHAT, encoding="utf-8")
    text = "file,dob,date\nc.cha,,\nd.cha,01/02/2015,31/01/2024\n"
    assert [(round(job.facts.age, 1), job.language) for job in listed(folder, text)] == [(4.5, "es"), (9, "es")]
    assert [job.facts.age for job in listed(folder, text, Facts(age=13))] == [13, 13]


def test_a_manifests_unknown_columns_are_named(folder):
    (folder / "m.csv").write_text("file,Examiner,How old,\na.wav,Jo\xa0Lee,7,\n", encoding="utf-8")
    said = []
    (job,) = plan([folder / "m.csv"], Facts(), ReadOptions(), say=said.append)
    assert job.facts == Facts(examiner="Jo Lee")
    assert said == [f"{folder / 'm.csv'}: these columns are not used: 'How old'."]


def test_captions_are_not_taken_for_a_recording(folder):
    assert "A transcript's name ends in .cha" in plan([folder / "a.vtt"], Facts(), ReadOptions())[0].error


def test_a_folder_gives_its_recordings_and_says_what_it_passed_over(folder):
    for name in ("._a.wav", "notes.docx", "labels.csv"):
        (folder / name).write_text("id,score\n")
    said = []
    assert [job.parts[0].files for job in plan([folder], Facts(), ReadOptions(), say=said.append)] == [
        (folder / "a.wav",),
        (folder / "in" / "b.wav",),
    ]
    assert "--with-transcripts" in said[0]
    assert "labels.csv" in said[1]
    paired = (folder / "a.wav", folder / "a.tsv")
    assert plan([folder], Facts(), ReadOptions(with_transcripts=True))[0].parts[0].files == paired
    assert [job.parts[0].files for job in plan(paired, Facts(), ReadOptions())] == [paired]


def test_a_damaged_manifest_gives_sessions_or_errors(folder, damaged):
    for text in damaged(MANIFEST, 80):
        jobs = listed(folder, text)
        assert jobs
        assert all(job.error or job.cost_s > 0 for job in jobs), text
