"""Every command and Python example in the manual, run on a small simulated study, with Whisper tiny."""

import csv
import io
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import openpyxl
import pympi
import pytest
import soundfile

from asd_stream import cli
from asd_stream.configs import PRESETS
from asd_stream.streamer.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/weights/*/README.md"))]
SESSION = "sessions/2027-01-02-101500"
# These go on until they are stopped, or need a microphone. Other tests run them; here their options are checked.
ATTENDED = {"--mic", "--demo", "doctor", "review", "play"}
QUICK = {'"small"': '"tiny"', "folds = 5": "folds = 2", "repeats = 5": "repeats = 1", "steps = 200": "steps = 5"}


def blocks(language, pages=PAGES):
    texts = (page.read_text(encoding="utf-8") for page in pages)
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def commands():
    indented = (line for page in PAGES for line in page.read_text(encoding="utf-8").splitlines() if line[:4] == "    ")
    lines = [
        shlex.split(line, comments=True) for line in (*"".join(blocks("sh")).splitlines(), *indented) if is_ours(line)
    ]
    return list(dict.fromkeys(tuple(line[1:]) for line in lines))


def is_ours(line):
    return line.strip().startswith("asd-stream ")


def write(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def write_study(folder, numbers, script):
    """The demo's script as each participant's transcript. Returns rows of made-up codes."""
    for number in numbers:
        rows = [(row["start_s"], row["end_s"], row["role"], row["text"]) for row in script[number % 9 :][:20]]
        write(f"{folder}/P{number:03}.csv", [("start_s", "end_s", "role", "text"), *rows])
    return [(f"P{number:03}", 12, *[number % 3] * 4) for number in numbers]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, clip, demo_audio, demo_script):
    """All the files that the manual's examples name."""
    folder, text = tmp_path_factory.mktemp("manual"), PRESETS["default"].read_text(encoding="utf-8")
    for slow, quick in QUICK.items():
        text = text.replace(slow, quick)
    (folder / "default.toml").write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setitem(PRESETS, "default", folder / "default.toml")
        header = ("participant", "age", "OINF", "CONV", "INS", "ARSC")
        write("scores.csv", [header, *(rows := write_study("recordings", range(16), demo_script))])
        write("redcap.csv", [("record_id", "age", "m3_info", "m4_info"), *(row[:3] for row in rows)])
        write("new-scores.csv", [header, *write_study("new-recordings", range(20, 36), demo_script)])
        shutil.copytree("recordings", "transcripts")
        for name in ("session.wav", "visit2.mp4", "examiner.wav"):
            shutil.copy(clip, name)
        times = [("start_s", "end_s", "role"), *((row["start_s"], row["end_s"], row["role"]) for row in demo_script)]
        write("five.csv", times[:7])
        for name in "ab":
            write(f"labelled/{name}.csv", times[:15])
            soundfile.write(f"labelled/{name}.wav", demo_audio[: int(times[14][1] * 16_000)], 16_000)
        book = openpyxl.Workbook()
        for row in (("file", "participant"), ("session.wav", "P014")):
            book.active.append(row)
        book.save("manifest.xlsx")
        elan = pympi.Eaf()
        for at, tier in enumerate(("Anna", "Dr Lee", "Mum", "gloss")):
            elan.add_tier(tier)
            elan.add_annotation(tier, 1000 * at, 1000 * at + 900, "Hello")
        elan.to_file("visit1.eaf")
        for line in (
            f"--file session.wav --participant P014 --out {SESSION}",
            "batch recordings --out study",
            "train study --labels scores.csv --out model",
            "enroll examiner.wav --out examiner.json",
            "train-speaker labelled --out our-speakers",
        ):
            assert cli.main(line.split()) == 0
        yield folder


@pytest.fixture
def fresh(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "copy"))


@pytest.mark.parametrize("command", commands(), ids=" ".join)
def test_a_command(command, fresh, monkeypatch):
    arguments = ["tiny" if each == "medium" else each for each in command]
    options = cli._parse(arguments)
    if arguments[0] not in ATTENDED:
        if out := getattr(options, "out", None):
            shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        monkeypatch.setattr("sys.stdin", io.StringIO("P014\n"))
        assert cli.main(arguments) == 0


@pytest.mark.parametrize("code", blocks("python", [ROOT / "docs" / "python.md"]), ids=["analyse", "push"])
def test_a_python_example(code, fresh, capsys):
    exec(code)
    assert "bus was late" in capsys.readouterr().out


def test_the_settings_example(tmp_path):
    (tmp_path / "mine.toml").write_text(*blocks("toml"))
    assert load_settings(tmp_path / "mine.toml").speech.pause_s == 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
