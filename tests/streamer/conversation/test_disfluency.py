import pytest

from asd_stream.streamer.conversation.disfluency import marked
from asd_stream.streamer.conversation.tracker import measures_of
from asd_stream.streamer.events.transcript import Word

PARAKEET = {"engine": "parakeet", "language": "en"}


@pytest.mark.parametrize(
    "marked_up",
    [
        "(I,) (I) I want (um,) that.",
        "(And) (the) and the dog barked.",
        "She had (a) (big) (uh) a big hat.",
        "(So) (the) so he left.",
        "He (w) wanted (th-) that one.",
        "It was very very big.",
        "No, no, no, stop it.",
        "It went higher and higher and higher up.",
        "And the dog and the cat ran.",
        "The blue one. The blue one. Yes.",
        "I want it, I want it.",
        "Go to bed go to bed go to bed go to bed now.",
        "Two two one five.",
    ],
)
def test_what_a_transcriber_would_put_in_a_maze_is_marked_and_not_counted(talk, marked_up):
    written = marked_up.split()
    words = [Word(text=f" {each.strip('()')}", start_s=0, end_s=0, probability=1) for each in written]
    assert [bool(word.mark) for word in marked(words, "en")] == [each[0] == "(" for each in written]
    lines = talk(("child", " ".join(each.strip("()") for each in written), 0, 1, PARAKEET))
    assert measures_of(lines, "en").child["words"]["value"] == sum(each[0] != "(" for each in written)


def test_um_and_uh_are_counted_only_in_lines_whose_writer_keeps_them(talk):
    lines = talk(("child", "Um, yes, uh, um.", 0, 1, PARAKEET), ("child", "Um, no.", 2, 3, {"engine": "whisper"}))
    both, whisper = measures_of(lines, "en"), measures_of(lines[1:], "en")
    assert (both.child["um"], both.child["uh"]["value"], both.fillers_from) == ({"value": 2, "n": 1}, 1, ("parakeet",))
    assert (whisper.child["um"]["value"], whisper.fillers_from) == (None, ())


def test_a_line_in_another_language_adds_no_words(talk):
    lines = talk(("child", "I like it.", 0, 1, PARAKEET), ("child", "我喜欢小猫", 2, 3, {"language": "zh"}))
    assert [measures_of(lines, code).child["words"]["value"] for code in ("en", "zh")] == [3, 3]
