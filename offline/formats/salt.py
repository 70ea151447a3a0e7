"""SALT transcripts. SALT gives utterances no times, so ours travel in comment lines, which it passes over."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.codes import is_vocal, runs_of, spaced_words, terminator_of, tidy
from asd_stream.offline.formats.document import Document, milliseconds
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, Speaker, Speech
from asd_stream.offline.tables.reading import key_of, read_text
from asd_stream.offline.tables.values import age_between, age_parts, day_is_first, to_age, to_date, to_language
from asd_stream.streamer.events.transcript import Utterance

_LABELS = {"child": "Child", "adult": "Examiner", "other": "Other"}
_TIMES = re.compile(r"= time (\d+\.\d+) (\d+\.\d+)")
_CODES = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")
_UNINTELLIGIBLE = r"(?<![\w-])(?:X{1,3}|xxx)(?![\w-])"
_NOT_WORDS = re.compile(rf"(?<![^\s(<])(?:\d*:\d+|[*%][\w'/-]+)|{_UNINTELLIGIBLE}")  # Pauses, omissions and sounds.
_ENDINGS = {"z": "'s", "3s": "s", "d's": "'s", "d'd": "'d", "h's": "'s", "h'd": "'d", "'us": "'s"}


def read(path: Path, encoding: str | None) -> ParsedTranscript:
    entries = _entries(path, read_text(path, encoding))
    labels = next(entries)[1].split(",")
    by_initial = {label.strip()[:1].upper(): label.strip() for label in labels}
    lines, header = [], dict[str, str]()
    times: tuple[float, ...] = ()
    for mark, rest in entries:
        if mark == "+":
            name, _, value = rest.partition(":")
            header.setdefault(key_of(name), value.strip())
        elif found := _TIMES.fullmatch(f"{mark} {rest}"):
            times = float(found[1]), float(found[2])
        elif mark in by_initial:
            lines.append(Line(by_initial[mark], _speech(rest), *times))
            times = ()
    language = None
    with suppress(ValueError):
        language = to_language(header.get("language") or "English")  # SALT's own default.
    target = {labels[0].strip(): Speaker(age=_age(path, header))}  # The header describes the first speaker.
    return ParsedTranscript(
        lines, target, language, header.get("participantid") or None, "play" in header.get("subgroup", "").lower()
    )


def _entries(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Each one's first character and its text. An entry runs on until a line begins another."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or not lines[0][1].startswith("$"):
        raise InputError(f"{path}: a SALT transcript begins with its speakers, such as $ Child, Examiner.")
    initials = [label.strip()[:1].upper() for label in lines[0][1][1:].split(",") if label.strip()]
    if len(set(initials)) < len(initials) or not all(map(str.isalnum, initials)):
        raise InputError(f"{path}: each speaker on the $ line needs a first letter of their own.")
    mark, parts = "$", [lines[0][1][1:]]
    for number, line in lines[1:]:
        unfinished = mark in initials and not re.search(r"[.?!~^>。？！][\"”]?\s*$", _CODES.sub("", parts[-1]))
        # A lower-case letter in mid-sentence is a word, such as "a", and no speaker.
        initial = line[0] if unfinished else line[0].upper()
        if line[0] in "+-=:;" or (initial in initials and line[1:2] in ("", " ", "\t", ":")):
            yield mark, " ".join(parts)
            mark, parts = line[0].upper(), [line[1:].removeprefix(":").strip()]
        # A line that begins with a lone capital, other than A, I, X or Y, is an undeclared speaker's.
        elif (unfinished or mark in "+=") and not re.match(r"[B-HJ-WZ]\s", line):
            parts.append(line)
        else:
            raise InputError(f"{path}, line {number}: should begin with {', '.join(initials)} or one of + - = : ;")
    yield mark, " ".join(parts)


def _age(path: Path, header: dict[str, str]) -> float | None:
    try:
        if header.get("ca"):
            return to_age(header["ca"].replace("-", ";"))
    except ValueError as error:
        raise InputError(f"{path}: + CA {header['ca'][:40]!r} {error}.") from None
    with suppress(KeyError, ValueError):
        dates = header["dob"], header["doe"]
        english = header.get("language", "English").lower() == "english"  # Then SALT puts the month first.
        day_first = True if any(map(day_is_first, dates)) else False if english else None
        return age_between(to_date(dates[0], day_first), to_date(dates[1], day_first))
    return None


def _speech(entry: str) -> Speech:
    vocal = is_vocal(entry) or "%" in entry
    entry = _CODES.sub(lambda found: " " * found[0].startswith("{"), entry)
    fluent = re.sub(r"\(+[^()]*\)+|(?<![\w'])[\w']+\*(?![\w/])", " ", entry)
    return Speech(_words(entry), spaced_words(_words(fluent)), bool(re.search(_UNINTELLIGIBLE, fluent)), vocal)


def _words(entry: str) -> str:
    entry = re.sub(r"\|[\w'/+*]*", "", _NOT_WORDS.sub(" ", entry))  # After a bar comes the root of the word.
    entry = re.sub(r"(?<![\w'])([\w']+)((?:/\*?[\w']+)+)", lambda found: _inflected(found[1], found[2]), entry)
    return tidy(re.sub(r"[()<>*~^+]", "", re.sub(r"(?<=\w)_(?=\w)", "-", entry)))


def _inflected(word: str, endings: str) -> str:
    """SALT writes baby/s and run/ing. These rules give English's regular spellings."""
    for ending in endings.lower().split("/")[1:]:
        if ending.startswith("*"):
            continue
        ending = "'" if ending == "z" and word.endswith("s") else _ENDINGS.get(ending, ending)
        if ending in ("s", "ed") and re.search("[^aeiou]y$", word):
            word = word[:-1] + "ie"
        elif ending == "s" and re.search("(s|x|z|ch|sh|^[gd]o)$", word, re.IGNORECASE):
            word += "e"
        elif ending in ("ed", "ing", "en") and re.fullmatch("(qu|[^aeiou])*[aeiou][^aeiouwxy]", word, re.IGNORECASE):
            word += word[-1]
        elif ending == "ing" and re.search("..[^eoy]e$|^use$", word):
            word = word[:-1]
        word += ending[1:] if word.endswith("e") and ending in ("ed", "en") else ending
    return word


def write(document: Document, path: Path) -> None:
    from iso639 import Lang, is_language

    present = {"child", "adult"} | {each.role for each in document.utterances}
    lines = ["$ " + ", ".join(label for role, label in _LABELS.items() if role in present)]
    if document.language and is_language(document.language):
        lines.append(f"+ Language: {Lang(document.language).name}")
    if document.facts.participant:
        lines.append(f"+ ParticipantId: {tidy(document.facts.participant)}")
    if document.facts.age:
        lines.append("+ CA: {};{};{}".format(*age_parts(document.facts.age)).removesuffix(";0"))
    spans = [span for each in document.utterances if (span := milliseconds(each))]
    lines += [f"= {document.provenance}", _timing_line(min(spans)[0] if spans else 0)]
    for each in document.utterances:
        lines.append(f"{_LABELS[each.role][0]} {_entry(each, document.language)}{terminator_of(each)}")
        if span := milliseconds(each):
            lines.insert(-1, f"= time {span[0] / 1000:.3f} {span[1] / 1000:.3f}")
    if spans:
        lines.append(_timing_line(max(end for _, end in spans) + 999))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\r\n")


def _timing_line(milliseconds: int) -> str:
    return "- {}:{:02}".format(*divmod(milliseconds // 1000, 60))


def _entry(utterance: Utterance, language: str | None) -> str:
    if utterance.kind == "vocalisation":
        return "{vocalisation}"
    parts = []
    for counted, run in runs_of(utterance, language):
        # SALT would take 3:30 for a pause, and a capital X for an unintelligible word.
        words = re.sub(r"\bX{1,2}\b", lambda found: found[0].lower(), " ".join(run)).replace(":", "：")
        parts.append(words if counted else f"({words})")
    return " ".join([*parts, "XX" if parts else "XXX"] if utterance.unintelligible or not parts else parts)
