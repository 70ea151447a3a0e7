"""Simulated conversations of real voices, with a record of who spoke when. The sentences are read, and unrelated."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import soxr

from asd_stream.models.audio import RATE, Floats, to_samples
from asd_stream.offline.recipes import rooms
from asd_stream.offline.recipes.corpus import CorpusClip, read_clips, read_sounds, without_pauses

ADULT_YEARS = 18
_STEP = RATE // 50
_STEADY_NOISES = ("doing_the_dishes", "exercise_bike", "running_tap", "rain")

Cast = Literal["dyad", "adults", "alone", "three"]
"""An adult and a child; two adults, mostly of one sex; one person; a dyad and a second adult."""


@dataclass(frozen=True)
class Scene:
    """What a conversation is to be like. The second speaker is the child, where there is one."""

    cast: Cast = "dyad"
    longest_s: float = 150
    readings: int = 1
    """How often each of a speaker's 20 sentences may be used."""
    short_replies: float = 0.3
    """The share of utterances that are cut to a word or two. Those have no text."""
    liveliness: float = 1
    """How far pitch, level and direction vary between one person's utterances, as against reading."""
    second_db: float = 0
    """The second speaker's level, against the first's."""
    whispered: float = 0
    """The share of the second speaker's utterances."""
    playful: tuple[float, float] = (0, 0)
    """For the first two speakers, the share of utterances in a much higher voice."""
    one_microphone: bool = True
    """Take out the difference between the microphones that the speakers were recorded with."""
    phone_band: bool = False
    noise_db: float = -30
    stray_sounds: bool = False
    """Barks, cries, sneezes and ticks come in some of the pauses."""


@dataclass(frozen=True)
class Line:
    """One utterance. `speaker` is 0 for the first, and times are samples."""

    start: int
    end: int
    speaker: int
    text: str


@dataclass(frozen=True)
class Conversation:
    scene: Scene
    audio: Floats
    lines: list[Line]
    ages: list[float]


class Simulator:
    """Makes conversations from the speakers of one fold of `voices/`. The same seed gives the same conversation."""

    def __init__(self, data: Path, fold: str) -> None:
        by_speaker = defaultdict(list)
        for clip in read_clips(data / "voices", [fold]):
            by_speaker[clip.speaker].append(replace(clip, audio=trimmed(clip.audio)))
        self._speakers = list(by_speaker.values())
        sounds = read_sounds(data)
        self._noises = [sounds.pop(name) for name in _STEADY_NOISES]
        self._strays = [without_pauses(audio) for audio in sounds.values()]

    def varied(self, seed: int, cast: Cast) -> Conversation:
        """A conversation whose scene is drawn at random too."""
        random = np.random.default_rng([seed, 1])
        second_db = random.uniform(-20, -8) if random.random() < 0.3 else random.uniform(-6, 4)
        # One person talks for as long as two would, or length alone would tell how many there are.
        rounds = 4 if cast in ("dyad", "alone") and seed % 20 in (4, 9, 14) else 1
        scene = Scene(
            cast=cast,
            longest_s=150 * rounds if cast != "adults" else random.choice([30, 60, 150]),
            readings=rounds * (2 if cast == "alone" else 1),
            short_replies=random.uniform(0.1, 0.5),
            liveliness=random.uniform(0.3, 1.3),
            second_db=second_db,
            whispered=0.2 * (cast == "dyad" and random.random() < 0.15),
            playful=(0.25 * (random.random() < 0.2), 0.25 * (random.random() < 0.2)),
            one_microphone=random.random() < 0.6,
            phone_band=random.random() < (0.5 if cast == "adults" else 0.1),
            noise_db=min(0, second_db) - random.uniform(10, 30),
            stray_sounds=random.random() < 0.4,
        )
        return self.conversation(seed, scene)

    def conversation(self, seed: int, scene: Scene) -> Conversation:
        random = np.random.default_rng(seed)
        speakers = self._cast(scene.cast, random)
        spectra = np.array([rooms.long_term_db(np.concatenate([clip.audio for clip in each])) for each in speakers])
        responses = rooms.random_response_db(2, random) + scene.one_microphone * (spectra.mean(0) - spectra)
        decay_s, direct_db = random.uniform(0.15, 0.65), random.uniform(0, 16) + random.uniform(-3, 3, len(speakers))
        audio, lines = np.zeros(to_samples(scene.longest_s + 30), np.float32), []
        for start, speaker, clip in _script(speakers, scene, random):
            sound = clip.audio
            if speaker == 1 and random.random() < scene.whispered:
                sound = rooms.whispered(sound, random)
            lines.append(Line(start, start + len(sound), speaker, clip.text))
            sound = rooms.equalised(sound, responses[speaker] + rooms.random_response_db(scene.liveliness, random))
            level_db = scene.second_db * (speaker == 1) + random.normal(0, 2.5 * scene.liveliness)
            sound *= 10 ** (level_db / 20) / sound.std()
            sound = rooms.reverberated(sound, decay_s, direct_db[speaker] + random.normal(0, 1.5), random)
            audio[start : start + len(sound)] += sound
        audio = audio[: max(line.end for line in lines) + RATE]
        if scene.stray_sounds:
            self._add_strays(audio, lines, random)
        audio += self._noise(len(audio), random) * 10 ** (scene.noise_db / 20)
        audio = rooms.in_phone_band(audio) if scene.phone_band else audio
        audio *= 10 ** random.uniform(-1.3, -0.1) / np.abs(audio).max()
        return Conversation(scene, audio, lines, [each[0].age or 0 for each in speakers])

    def _cast(self, cast: Cast, random: np.random.Generator) -> list[list[CorpusClip]]:
        shuffled = [self._speakers[at] for at in random.permutation(len(self._speakers))]
        adults = [each for each in shuffled if (each[0].age or 0) >= ADULT_YEARS]
        child = next(each for each in shuffled if (each[0].age or 0) < ADULT_YEARS)
        alike = next(each for each in adults[1:] if each[0].sex == adults[0][0].sex or random.random() < 0.3)
        casts = {"dyad": [adults[0], child], "adults": [adults[0], alike], "three": [adults[0], child, adults[1]]}
        return casts.get(cast, shuffled[:1])

    def _noise(self, length: int, random: np.random.Generator) -> Floats:
        if random.random() < 0.4:
            noise = rooms.equalised(random.standard_normal(length, np.float32), np.linspace(0, -25, 257))
        else:
            noise = self._noises[random.integers(len(self._noises))]
            noise = np.resize(np.roll(noise, random.integers(len(noise))), length)
        return np.asarray(noise / noise.std(), np.float32)

    def _add_strays(self, audio: Floats, lines: Sequence[Line], random: np.random.Generator) -> None:
        for before, after in pairwise(lines):
            if (room := after.start - before.end - RATE) > RATE // 8:
                stray = self._strays[random.integers(len(self._strays))]
                stray = np.roll(stray, random.integers(len(stray)))
                stray = soxr.resample(stray, RATE * random.uniform(0.8, 1.25), RATE)[:room]
                audio[before.end + RATE // 2 :][: len(stray)] += stray * 10 ** random.uniform(-0.8, 0)


def _script(
    speakers: Sequence[Sequence[CorpusClip]], scene: Scene, random: np.random.Generator
) -> Iterator[tuple[int, int, CorpusClip]]:
    """Each utterance's start, speaker and clip."""
    unsaid = [[each[at] for _ in range(scene.readings) for at in random.permutation(len(each))] for each in speakers]
    goes_on = random.uniform(0.05, 0.55, len(speakers))  # How often each one keeps the floor.
    speaker, end = int(random.integers(min(2, len(speakers)))), RATE // 2
    start = end
    while unsaid[speaker] and start < to_samples(scene.longest_s):
        clip = unsaid[speaker].pop()
        playful = speaker < 2 and random.random() < scene.playful[speaker]
        octaves = random.normal(0.4 * playful, 0.1 * scene.liveliness)
        clip = replace(clip, audio=rooms.with_pitch_moved(clip.audio, 2**octaves))
        if random.random() < scene.short_replies:
            clip = replace(clip, audio=_first_words(clip.audio, random), text="")
        yield start, speaker, clip
        end = start + len(clip.audio)
        if len(speakers) == 1 or random.random() < goes_on[speaker]:
            start = end + to_samples(random.uniform(0.25, 1.5))
            continue
        third_is_in = len(speakers) == 3 and 4 < len(unsaid[0]) < 15 and unsaid[2]
        speaker = 2 if third_is_in and speaker != 2 and random.random() < 0.6 else int(speaker == 0)
        gap_s = random.uniform(-0.4, 0.25) if random.random() < 0.4 else 0.25 + random.exponential(0.7)
        start = max(start + len(clip.audio) * 2 // 3, end + to_samples(min(gap_s, 4)))


def _powers(audio: Floats) -> Floats:
    return np.asarray(np.square(audio[: len(audio) // _STEP * _STEP]).reshape(-1, _STEP).mean(1))


def trimmed(audio: Floats) -> Floats:
    """Without the silence before and after the speech."""
    power = _powers(audio)
    # Five loud steps in seven, so that the click of the record button does not count.
    loud = np.flatnonzero(np.convolve(power > np.percentile(power, 95) / 100, np.ones(7), "same") >= 5)
    return audio[max(0, loud[0] - 4) * _STEP : (loud[-1] + 5) * _STEP]


def _first_words(audio: Floats, random: np.random.Generator) -> Floats:
    """Up to the quietest moment near a point 0.3 to 0.9 s in."""
    earliest = int(random.integers(15, 35))
    dips = _powers(audio)[earliest : earliest + 12]
    return audio[: (earliest + int(dips.argmin()) + 1) * _STEP] if len(dips) else audio
