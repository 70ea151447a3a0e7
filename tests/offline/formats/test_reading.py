import pylangacq
import pytest
from pympi.Elan import Eaf

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.reading import ReadOptions, read_transcripts
from asd_stream.offline.formats.speakers import to_speakers
from asd_stream.streamer.conversation.tracker import measures_of

CHAT = """@UTF8
@Begin
@Languages:\teng
@Participants:\tCHI Target_Child, MOT Mother
@ID:\teng|test|CHI|4;06.|female|||Target_Child|||
@ID:\teng|test|MOT|||||Mother|||
*MOT:\twhat (.) is the &+dr dragon doing +..? \x151000_2500\x15
%com:\tpoints at the picture
*CHI:\t&-um <he is> [/] he's eatin(g) [= pretends] \x152600_3000\x15 my
\tice+cream [* s] ! [+ bch] \x153000_4200\x15
*CHI:\t0 [=! nods] . \x154200_4300\x15
*MOT:\t&=laughs . \x154300_5000\x15
*CHI:\tdat [: that] 0is xxx no:: doggie@c . \x155000_6000\x15
@End
"""
SALT = """$ Child, Examiner
+ Language: English
+ ParticipantId: K7
+ CA: 5-6
- 0:00
E What/'s the puppy/z name <then>?
: :03
C <(Um the the)> the two baby/s *are run/ing :02 and he cry/ed[EW:shouted]
and goed|go home {points}.
= a comment
that runs on
C {nods}.
C He X make/ing i* it>
- 1:10
"""
GRID = """File type = "ooTextFile"
Object class = "TextGrid"

0
9
<exists>
1
"IntervalTier"
"{}"
0
9
1
{}
{}
"{}"
"""
EAF = """<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="1500"/></TIME_ORDER>
<TIER TIER_ID="child"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>hello there [laughs] my friend</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>
"""
SAMPLES = {
    "a.eaf": EAF,
    "a.cha": CHAT,
    "a.slt": SALT,
    "a.TextGrid": GRID.format("child", 1, 2, "hello [laughs]"),
    "a.rttm": "SPEAKER a 1 0.5 1.5 <NA> <NA> adult <NA> <NA>\nSPEAKER a 1 2 1 <NA> <NA> child <NA> <NA>\n",
    "a.csv": "speaker,start,end,text\nadult,1,2,Hello (there).\nchild,2,0:03.5,Hi\n",
}


@pytest.fixture
def read(tmp_path):
    def read(name, text=None, speakers=None):
        if text is not None:
            (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return read_transcripts([tmp_path / name], ReadOptions(to_speakers(speakers) if speakers else {}))

    return read


def chat_of(participants, *codes, types=""):
    head = [f"@Participants:\t{participants}", *([f"@Types:\t{types}"] if types else [])]
    return "\n".join(["@UTF8", "@Begin", *head, *(f"*{code}:\thello ." for code in codes), "@End\n"])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_chat_codes_are_not_words(read, line_end):
    found = read("a.cha", CHAT.replace("\n", line_end))
    assert (found.age, found.language, found.roles) == (4.5, "en", {"CHI": "child", "MOT": "adult"})
    assert [(each.start_s, each.end_s, each.kind, each.text, each.unintelligible) for each in found.utterances] == [
        (1, 2.5, "speech", "what is the dr dragon doing?", False),
        (2.6, 4.2, "speech", "um he is he's eating my ice-cream!", False),
        (4.3, 5, "vocalisation", "", False),
        (5, 6, "speech", "that no doggie.", True),
    ]
    assert found.utterances[1].tokens == ("he's", "eating", "my", "ice-cream")


def test_counts_agree_with_pylangacq(read):
    measures, chat = measures_of(read("a.cha", CHAT).utterances), pylangacq.CHAT.from_strs([CHAT], strict=False)
    for code, found in (("CHI", measures.child), ("MOT", measures.adult)):
        lines = [
            [word for word in line if word[0].isalpha()]
            for line in chat.filter(participants=code).words(by_utterance=True)
        ]
        assert found["words"]["value"] == sum(map(len, lines)) > 0
        assert found["utterances"]["value"] == sum(map(bool, lines))


def test_a_mandarin_transcribers_own_word_cuts_hold(read):
    text = chat_of("CHI Target_Child", "CHI").replace("hello", "我 喜欢 动 物 园")
    assert read("a.cha", text).utterances[0].tokens == ("我", "喜欢", "动", "物", "园")


def test_um_is_a_word_in_portuguese(read):
    text = chat_of("CHI Target_Child", "CHI").replace("hello", "um gato").replace("@Begin", "@Begin\n@Languages:\t{}")
    assert [read("a.cha", text.format(code)).utterances[0].tokens for code in ("por", "eng")] == [
        ("um", "gato"),
        ("gato",),
    ]


def test_salt_conventions(read):
    found = read("a.slt", SALT)
    assert (found.age, found.participant, found.language, found.timed) == (5.5, "K7", "en", False)
    assert [(each.role, each.text, each.unintelligible) for each in found.utterances] == [
        ("adult", "What's the puppy's name then?", False),
        ("child", "Um the the the two babies running and he cried and goed home.", False),
        ("child", "He making i it", True),
    ]
    assert " ".join(found.utterances[1].tokens) == "the two babies running and he cried and goed home"
    assert found.utterances[2].tokens == ("he", "making", "it")


def test_salt_age_from_its_dates(read):
    assert read("a.slt", SALT.replace("+ CA: 5-6", "+ DOB: 1/2/2015\n+ DOE: 7/2/2020")).age == pytest.approx(
        5.5, abs=0.01
    )


def test_without_times_the_timing_measures_are_blank(read):
    child = measures_of(read("a.slt", SALT).utterances).child
    assert child["words"]["value"] == 13
    assert [child[name]["value"] for name in ("talk_s", "latency_s", "initiations", "words_per_minute")] == [None] * 4


def test_times_on_only_a_few_lines_are_not_used(read):
    found = read("a.csv", "speaker,start,end,text\nadult,1,2,Hello\nchild,,,Hi\nadult,,,So\n")
    assert not found.timed
    assert found.warnings == ("2 of 3 utterances have no times, so no times were used.",)


def test_elan_reads_speakers_and_leaves_annotation_tiers(read, tmp_path):
    eaf = Eaf()
    eaf.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    for tier, who, start, text in (("A", "Examiner", 0, "Ready? (points)"), ("CHI", None, 900, "[inaudible] go")):
        eaf.add_tier(tier, part=who)
        eaf.add_annotation(tier, start, start + 800, text)
    eaf.add_tier("French", "gloss", parent="A")
    eaf.add_ref_annotation("French", "A", 100, "Prêt ?")
    eaf.add_tier("gestures")
    eaf.add_annotation("gestures", 0, 50, "wave")
    eaf.to_file(tmp_path / "a.eaf")
    found = [(each.role, each.end_s, each.text, each.unintelligible) for each in read("a.eaf").utterances]
    assert found == [("adult", 0.8, "Ready?", False), ("child", 1.7, "go", True)]
    assert [each.text for each in read("a.eaf", speakers="french=adult,A=ignore").utterances] == ["Prêt?", "go"]


def test_a_textgrid_for_each_speaker_is_merged(tmp_path):
    (tmp_path / "d.TextGrid").write_text(GRID.format("Doctor", 3, 4, "<UNSURE>Sore</UNSURE> where?"), "utf-8")
    (tmp_path / "p.TextGrid").write_text(GRID.format("Patient", 1, 2, "My <UNIN/> épaule"), "utf-16")
    found = read_transcripts([tmp_path / "d.TextGrid", tmp_path / "p.TextGrid"], ReadOptions()).utterances
    assert [(each.role, each.text, each.unintelligible) for each in found] == [
        ("child", "My épaule", True),
        ("adult", "Sore where?", False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Visit 4\r\n\r\nWho;Begin Time;End Time;Utterance\r\nExaminer;1,5;2,25;Hello\r\n;;;\r\nCHILD;0:03;4;'=5\r\n",
        "speaker\trole\tonset_ms\tduration_ms\ttranscript\nAnn\tadult\t1500\t750\tHello\nBo\tchild\t3000\t1000\t=5\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    found = [(each.role, each.start_s, each.end_s, each.text) for each in read("a.csv", text).utterances]
    assert found == [("adult", 1.5, 2.25, "Hello"), ("child", 3, 4, "=5")]


@pytest.mark.parametrize(
    ("participants", "codes", "options", "roles"),
    [
        ("CHI Child, MOT Mother, INV Investigator", "CHI MOT", {}, "child adult"),
        ("CHI Child, MOT Mother, INV Investigator", "CHI MOT INV INV", {}, "child other adult"),
        ("CHI Child, MOT Mother, INV Investigator", "CHI MOT INV", {"types": "long, toyplay, TD"}, "child adult other"),
        ("TOM Target_Child, CHI Child, FAT Father, SIS Sister", "TOM FAT SIS", {}, "child adult other"),
        ("TOM Target_Child, CHI Child, FAT Father", "TOM CHI FAT", {}, "child other adult"),
        ("PAR Participant, LAR Teacher", "PAR LAR", {}, "child adult"),
    ],
)
def test_roles_follow_what_is_declared(read, participants, codes, options, roles):
    found = read("a.cha", chat_of(participants, *codes.split(), **options)).roles
    assert [found[code] for code in dict.fromkeys(codes.split())] == roles.split()


@pytest.mark.parametrize(
    ("participants", "codes", "question", "answer"),
    [
        ("AAA Child, BBB Child", "AAA BBB", "which of AAA and BBB is the participant", "aaa=child,BBB=Adult"),
        ("AAA Child, BBB Mother, INV Investigator", "AAA BBB BBB INV", "a parent says more", "BBB=adult"),
        ("AAA Speaker, BBB Speaker", "AAA BBB", "who is 'AAA' and who is 'BBB'", "AAA=child, BBB=adult"),
    ],
)
def test_a_doubt_is_asked_and_the_option_answers_it(read, participants, codes, question, answer):
    with pytest.raises(InputError, match=f"{question}.*--speakers"):
        read("a.cha", chat_of(participants, *codes.split()))
    assert read("a.cha", speakers=answer).roles.items() >= {"AAA": "child", "BBB": "adult"}.items()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.cha", CHAT.replace("*MOT:\twhat", "MOT:\twhat"), "line 7"),
        ("a.cha", chat_of("CHI Child"), "has no utterances"),
        ("a.cha", CHAT.replace("1000_2500", "2500_1000"), "should end after it starts"),
        ("a.slt", SALT.replace("C {nods}", "M {nods}"), "line 12"),
        ("a.slt", SALT[1:], "begins with its speakers"),
        ("a.eaf", "<ANNOTATION_DOC", "cannot be read as an ELAN file"),
        ("a.TextGrid", "ooBinaryFile", "cannot be read as a TextGrid"),
        ("a.rttm", SAMPLES["a.rttm"].replace(" a ", " b ", 1).replace(" a ", " c "), "covers 2 recordings"),
        ("a.csv", "speaker,start,end,text\nchild,1000,2500,Hi\n", "start_ms"),
        ("a.csv", "speaker,text\nchild,Hi\n,there\n", "row 3 has words but no speaker"),
        ("a.csv", "file,speaker,text\nx,child,Hi\ny,child,Hi\n", "holds 2 sessions"),
        ("a.csv", f"speaker,text\nchild,{'la ' * 4000}\n", "over 10,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_is_named(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_one_line(read, name, damaged):
    assert read(name, SAMPLES[name]).utterances
    for text in damaged(SAMPLES[name], 300):
        try:
            for each in read(name, text).utterances:
                assert 0 <= (each.start_s or 0) <= (each.end_s or 0), text
                assert each.text.isprintable(), text
        except InputError as error:
            assert "\n" not in str(error), text
