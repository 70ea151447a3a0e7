"""CHAT, the format of CLAN and TalkBank."""

import mimetypes
import re
from contextlib import suppress
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.codes import chat_speech, runs_of, terminator_of
from asd_stream.offline.formats.document import Document, milliseconds
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, Speaker, parsing
from asd_stream.offline.tables.reading import read_text
from asd_stream.offline.tables.values import age_parts, to_age, to_language
from asd_stream.streamer.conversation.disfluency import fillers_of
from asd_stream.streamer.conversation.words import is_foreign
from asd_stream.streamer.events.transcript import Utterance

_CODES = {"child": ("CHI", "Target_Child"), "adult": ("INV", "Investigator"), "other": ("OTH", "Unidentified")}
_BULLET = re.compile(r"\x15(?:%\w+:\"[^\"\x15]*\"_)?(\d+)_(\d+)-?\x15")


def read(path: Path, encoding: str | None) -> ParsedTranscript:
    from pylangacq import CHAT

    text = read_text(path, None if _declares_utf8(path) else encoding)
    if stray := re.search(r"^(?![@%\s]|\*[^\s:]+:).", text, re.MULTILINE):
        number = text.count("\n", 0, stray.start()) + 1
        raise InputError(f"{path}, line {number}: a CHAT line begins with @, %, a tab, or a speaker such as *CHI:.")
    with parsing(path, "CHAT in CLAN"):
        # Its strict mode refuses files that TalkBank's own checker passes.
        chat = CHAT.from_strs(
            [re.sub(r"\n +", "\n\t", text)], parallel=False, strict=False, mor_tier=None, gra_tier=None
        )
        header = chat.headers()[0]
        tiers = [(each.participant, each.annotated or "") for each in chat.utterances() if each.participant]
        speeches = chat_speech([tier for _, tier in tiers])
    lines = [Line(who, speech, *_times(tier)) for (who, tier), speech in zip(tiers, speeches, strict=True)]
    ages = dict(re.findall(r"^@ID:[^|\n]*\|[^|\n]*\| *([^|\s]+) *\| *([^|\s]+)", text, re.MULTILINE))
    speakers = {each.code: Speaker(each.role, _age(ages.get(each.code, ""))) for each in header.participants}
    language = None
    with suppress(ValueError, IndexError):
        language = to_language(header.languages[0])
    return ParsedTranscript(lines, speakers, language, play="play" in (header.types or ""))


def _declares_utf8(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b"@UTF8" in file.read(8)
    return False


def _times(tier: str) -> tuple[float, float] | tuple[None, None]:
    """An utterance can hold several bullets."""
    bullets = _BULLET.findall(tier)
    return (float(bullets[0][0]) / 1000, float(bullets[-1][1]) / 1000) if bullets else (None, None)


def _age(text: str) -> float | None:
    with suppress(ValueError):
        return to_age(text)
    return None


def write(document: Document, path: Path) -> None:
    language = _code(document.language)
    others = {_code(each.language) for each in document.utterances if is_foreign(each, document.language)}
    present = {"child", "adult"} | {each.role for each in document.utterances}
    codes = {role: code for role, code in _CODES.items() if role in present}
    age = "{};{:02}.{:02}".format(*age_parts(document.facts.age)).removesuffix("00") if document.facts.age else ""
    lines = ["@UTF8", "@Begin", "@Languages:\t" + ", ".join([language, *sorted(others)])]
    lines.append("@Participants:\t" + ", ".join(" ".join(code) for code in codes.values()))
    for role, (code, declared) in codes.items():
        lines.append(f"@ID:\t{language}|asd-stream|{code}|{age if role == 'child' else ''}||||{declared}|||")
    if any(map(milliseconds, document.utterances)):
        media = document.media or path
        kind = "video" if (mimetypes.guess_type(media.name)[0] or "").startswith("video") else "audio"
        # CHAT requires a transcript and its recording to have one name.
        lines.append(f"@Media:\t{path.stem}, {kind}{'' if document.media else ', missing'}")
    lines.append(f"@Comment:\t{document.provenance}")
    for each in document.utterances:
        bullet = " \x15{}_{}\x15".format(*span) if (span := milliseconds(each)) else ""
        lines.append(f"*{codes[each.role][0]}:\t{_main_tier(each, document.language)} {terminator_of(each)}{bullet}")
    path.write_text("\n".join([*lines, "@End\n"]), encoding="utf-8", newline="")


def _code(language: str | None) -> str:
    from iso639 import Lang, is_language

    return str(Lang(language).pt3) if language and is_language(language) else "und"


def _main_tier(utterance: Utterance, language: str | None) -> str:
    parts = [f"[- {_code(utterance.language)}]"] if is_foreign(utterance, language) else []
    for counted, run in runs_of(utterance, language):
        # A leading 0 marks a word as left out, and CHAT has no escape. A wide one reads back as the same digit.
        words = [re.sub("^0", "０", word) for word in run]
        if not counted:
            words = [f"&-{word.lower()}" if word.lower() in fillers_of(language) else word for word in words]
        parts += words if counted or all(word[0] == "&" for word in words) else [f"<{' '.join(words)}> [//]"]
    if utterance.kind == "vocalisation":
        return "&=vocalizes"
    return " ".join([*parts, "xxx"] if utterance.unintelligible or not parts else parts)
