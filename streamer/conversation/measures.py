"""Each measure's name, definition and minimum: the one table behind the dashboard, the report and the docs."""

from dataclasses import dataclass
from typing import Literal

REPLY_S = 5.0  # LENA's limit. After a silence this long, the next sound answers nothing.
RUN = 4
NDW_WORDS = 100
MATTR_WINDOW = 50

Side = Literal["child", "adult", "both"]


@dataclass(frozen=True)
class Measure:
    """How one measure is named, defined and shown. `Tally` counts it."""

    name: str
    label: str
    unit: str
    sample: str
    """What its n counts."""
    minimum: int
    """Below this n, it is blank."""
    digits: int
    group: str
    definition: str
    sides: tuple[Side, ...] = ("child", "adult")

    def shown(self, value: float | None) -> str:
        return "" if value is None else f"{value:,.{self.digits}f}"


_AMOUNT, _LANGUAGE, _CONVERSATION, _VOICE = "Amount of talk", "Language", "Conversation", "Voice"

# fmt: off
MEASURES = (
    Measure("talk_s", "Talk time", "s", "utterances", 0, 1, _AMOUNT,
            "The summed length of the speaker's utterances and vocalisations."),
    Measure("talk_share", "Share of talk time", "%", "utterances of both", 10, 0, _AMOUNT,
            "The speaker's talk time over that of child and adult together."),
    Measure("utterances", "Utterances", "", "utterances", 0, 0, _AMOUNT,
            "Stretches of one person's speech between pauses, or the lines of a human transcript."),
    Measure("vocalisations", "Vocalisations", "", "sounds", 0, 0, _AMOUNT,
            "Voiced sounds in which no word was found."),
    Measure("words", "Words", "", "utterances", 0, 0, _AMOUNT,
            "Words in the session's language, without fillers, fragments and retraced words. A contraction "
            "is one word. Mandarin is cut into words by jieba's dictionary."),
    Measure("words_per_turn", "Words a turn", "", "turns", 5, 1, _AMOUNT,
            "Words over turns. A turn is one person's consecutive utterances, without vocalisations. It ends "
            "when the partner speaks, or after 10 s in which neither does."),
    Measure("mlu_words", "MLU in words", "", "utterances", 50, 2, _LANGUAGE,
            "Mean length of utterance: words over utterances, without fillers, retraced words and unintelligible "
            "utterances. Transcribers cut utterances by clause. Here they are cut at pauses and at the end of each "
            "sentence, unless the transcript is a person's, so do not compare it with published norms."),
    Measure("ndw_100", "NDW-100 (word forms)", "", "words", NDW_WORDS, 0, _LANGUAGE,
            "Different words among the speaker's first 100. It counts word forms, where CLAN counts stems."),
    Measure("mattr_50", "MATTR-50", "", "words", MATTR_WINDOW, 2, _LANGUAGE,
            "The mean type-token ratio over every window of 50 consecutive words of the speaker."),
    Measure("echo", "Echo", "%", "words", 50, 1, _LANGUAGE,
            "Words in runs of two or more taken from the partner's last turn, over all of the speaker's words."),
    Measure("self_repetition", "Self-repetition", "%", "words", 50, 1, _LANGUAGE,
            "Words in runs of two or more that the speaker has already said in the same utterance or their one "
            "before, over all of the speaker's words."),
    Measure("um", "Um", "", "utterances with fillers kept", 1, 0, _LANGUAGE,
            "How often the speaker said um. Whisper drops fillers, so only Parakeet's or a person's lines count."),
    Measure("uh", "Uh", "", "utterances with fillers kept", 1, 0, _LANGUAGE,
            "How often the speaker said uh. Whisper drops fillers, so only Parakeet's or a person's lines count."),
    Measure("conversational_turns", "Conversational turns", "", "utterances of both", 0, 0, _CONVERSATION,
            "By LENA's rule: pairs of a child's and an adult's sound, under 5 s apart, that share no utterance. "
            "Child, adult, child counts as 1.", ("both",)),
    Measure("runs", "Unpaused stretches", "", "exchanges", RUN, 0, _CONVERSATION,
            "Stretches of four or more exchanges with no silence of 5 s, whatever is said. An exchange is an "
            "adult's turn and the child's turn after it, as in the estimates.", ("both",)),
    Measure("longest_run", "Longest unpaused stretch", "exchanges", "exchanges", 1, 0, _CONVERSATION,
            "The most exchanges in one stretch with no silence of 5 s, whatever is said.", ("both",)),
    Measure("latency_s", "Response latency", "s", "responses", 5, 2, _CONVERSATION,
            "The median of the speaker's start minus the partner's end, where that is under 5 s. It is negative "
            "where times overlap. One microphone's audio is cut at the change of voice, so there an overlap counts "
            "as 0: read it beside Overlap. Speech detection ends an utterance up to 0.15 s late."),
    Measure("questions", "Questions asked", "", "sentences", 0, 0, _CONVERSATION,
            "The speaker's sentences that end in a question mark or, in Mandarin, the particle ma."),
    Measure("unanswered", "Questions unanswered", "", "questions", 1, 0, _CONVERSATION,
            "The speaker's questions after which the partner made no sound within 5 s. A nod or a gesture is not "
            "heard. A question counts once somebody has spoken after it."),
    Measure("initiations", "Starts after silence", "", "utterances", 0, 0, _CONVERSATION,
            "The speaker's utterances and vocalisations that open the talk or follow 5 s of silence from child and "
            "adult."),
    Measure("overlap", "Overlap", "%", "utterances", 10, 0, _CONVERSATION,
            "The share of the speaker's utterances in which two voices were heard at once, or which began before "
            "the partner had ended."),
    Measure("words_per_minute", "Speaking rate", "words/min", "words", 50, 0, _VOICE,
            "Words over the length of the intelligible utterances that hold them. Pauses between utterances do "
            "not count."),
    Measure("pitch_hz", "Pitch level", "Hz", "utterances", 5, 0, _VOICE,
            "The median of the utterances' median pitch, leaving out those with two voices."),
    Measure("pitch_range_st", "Pitch range", "semitones", "utterances", 5, 1, _VOICE,
            "The median over utterances of the span from the 10th to the 90th percentile of pitch, leaving out "
            "those with two voices."),
)
# fmt: on
