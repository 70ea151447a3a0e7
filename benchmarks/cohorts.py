"""Simulated scored cohorts, with a signal planted in the text or the audio. The signals are arbitrary: none is a
claim about autism. Every vector comes from the real BERT and openSMILE."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import norm

from asd_stream.models.acoustics import describe
from asd_stream.offline.recipes.corpus import read_clips, without_pauses
from asd_stream.offline.recipes.score_model import draw_codes
from asd_stream.streamer.events.transcript import Utterance

SESSIONS = 88
CLIPS = 5  # For each speaker.

# A question and two replies.
SUBJECTS = [
    ("Which football team do you follow?", "my football team won the cup", "I play in goal at football"),
    ("What music do you listen to?", "I listen to rock music mostly", "piano music helps me to relax"),
    ("How is school going this term?", "school is harder this term", "my school has a new teacher"),
    ("Do you have any pets at home?", "our pets are two grey cats", "we have a dog at home"),
    ("What do you like to cook?", "I cook pasta with cheese", "we cook rice every evening"),
    ("Where did you go on holiday?", "our holiday was by the sea", "we went to Spain on holiday"),
    ("Which book are you reading?", "the book is about pirates", "I am reading a long book"),
    ("What was the last film you saw?", "the film had a robot in it", "I saw a funny film on Friday"),
    ("Did you come here by train?", "the train was late again", "we took the early train here"),
    ("Which computer games do you play?", "I play racing games online", "my computer games are all old"),
    ("Who else is in your family?", "my family is quite large", "there are five in our family"),
    ("What do you do with your money?", "I save money in a bank", "my money goes on new clothes"),
    ("Where did you learn to swim?", "I learned to swim in a lake", "we swim at the town pool"),
    ("What do you like to draw?", "I draw horses with a pencil", "I like to draw tall buildings"),
    ("When do you go to sleep?", "I go to sleep around ten", "it takes me ages to sleep"),
    ("What grows in your garden?", "our garden is full of roses", "beans grow in the garden"),
]
LEADS = ["", "Right.", "Now then.", "I see.", "Thank you.", "One more thing.", "Good.", "Let me ask you."]
OPENERS = ["Well,", "So,", "Oh,", "Okay,", "Hmm,", "Actually,"]
ENDINGS = ["on the whole", "as it happens", "more or less", "at the moment", "all in all", "by the way"]
WEATHER = ["when it rains", "when it snows", "in cold weather", "on sunny days", "in a storm", "when it's windy"]


@dataclass(frozen=True)
class Simulated:
    utterances: list[Utterance]
    descriptors: list[np.ndarray]  # For each utterance.
    codes: np.ndarray


class Voices:
    """Real speakers. Their words are not the transcript's, which no stream can tell."""

    def __init__(self, folder: Path):
        clips, self.children, self.adults = defaultdict(list), [], []
        for clip in read_clips(folder):
            if not clips[clip.speaker]:
                (self.children if clip.age < 18 else self.adults).append(clip.speaker)
            if len(clips[clip.speaker]) < CLIPS:
                clips[clip.speaker].append(without_pauses(clip.audio)[:32_000] * 0.05)
        self.descriptors = cache(lambda speaker, clip, gain: describe(clips[speaker][clip] * gain))


def simulate(signal: str, voices: Voices, *, seed: int, exchanges: int, correlation: float) -> list[Simulated]:
    """The higher a session's severity, the more of its exchanges carry the signal.

    words      the reply ends on the weather, in as many words as any other ending
    acoustics  the reply is 12 dB quieter
    relation   the reply belongs to another question; each turn alone is as likely at any severity
    length     the reply loses its opener and ending
    """
    rng = np.random.default_rng(seed)
    severities = rng.normal(size=SESSIONS)
    cohort = []
    for severity, codes in zip(severities, draw_codes(severities, correlation, rng), strict=True):
        adult, child = rng.choice(voices.adults), rng.choice(voices.children)
        utterances, descriptors = [], []
        for index in range(exchanges):
            planted = signal if rng.random() < norm.cdf(severity) else None
            asked = rng.integers(len(SUBJECTS))
            answered = (asked + rng.integers(1, len(SUBJECTS))) % len(SUBJECTS) if planted == "relation" else asked
            reply = SUBJECTS[answered][rng.integers(1, 3)]
            if planted != "length":
                reply = f"{rng.choice(OPENERS)} {reply} {rng.choice(WEATHER if planted == 'words' else ENDINGS)}."
            turns = [
                ("adult", f"{rng.choice(LEADS)} {SUBJECTS[asked][0]}".strip(), adult, 1),
                ("child", reply, child, 0.25 if planted == "acoustics" else 1),
            ]
            for side, (role, text, speaker, gain) in enumerate(turns):
                start_s = 10 * index + 4 * side + rng.random()
                utterances.append(
                    Utterance(
                        id=len(utterances), start_s=start_s, end_s=start_s + 3, role=role, role_confidence=1, text=text
                    )
                )
                descriptors.append(voices.descriptors(speaker, int(rng.integers(CLIPS)), gain))
        cohort.append(Simulated(utterances, descriptors, codes))
    return cohort
