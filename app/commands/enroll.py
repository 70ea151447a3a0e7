"""Save a person's voice, so that later sessions know it.

Give recordings of that person alone, 20 s or more, or record from the microphone. Or give one recording and
--labels, which say who spoke when: five utterances a role are enough. Use the result with --voice.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.options.analysis import positive
from asd_stream.options.reading import add_reading, reading_from
from asd_stream.terminal.messages import say

_LEAST_S = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="*", type=Path, metavar="AUDIO")
    parser.add_argument("--out", type=Path, required=True, metavar="PROFILE", help="a new file")
    parser.add_argument(
        "--role", type=str.lower, choices=("adult", "child", "other"), default="adult", help="adult is the examiner"
    )
    parser.add_argument("--labels", type=Path, metavar="TRANSCRIPT", help="such as a CSV with start_s, end_s and role")
    parser.add_argument(
        "--mic", type=positive, nargs="?", const=30, metavar="SECONDS", help="record, for 30 s if not given"
    )
    parser.add_argument("--input-device", metavar="NAME")
    parser.add_argument("--speaker-model", default="bundled", metavar="M", help="the one that the sessions will use")
    add_reading(parser, folders=False)


def run(options: Namespace) -> None:
    if bool(options.mic) == bool(options.recordings) or (options.labels and len(options.recordings) != 1):
        raise SettingsError("Give recordings, or --mic, or one recording and its --labels.")
    if options.out.exists():
        raise InputError(f"{options.out} exists. Give another --out.")
    from asd_stream.models.audio import RATE
    from asd_stream.models.voice.embedders import load_embedder
    from asd_stream.models.voice.model import VoiceModel
    from asd_stream.offline.speakers.labelled import by_transcript, one_person
    from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
    from asd_stream.streamer.audio.microphone import Microphone
    from asd_stream.streamer.audio.sources import FileSource, Source, Span
    from asd_stream.streamer.settings import load_settings
    from asd_stream.streamer.speakers.profiles import save_profile

    model, speech = VoiceModel(), load_settings().speech
    embedder = load_embedder(options.speaker_model, model)
    if options.labels:
        samples = list(by_transcript(options.recordings[0], options.labels, reading_from(options)))
    else:
        sources: list[Source] = [FileSource(*with_chosen_tracks([Span(path)])) for path in options.recordings]
        if options.mic:
            sources.append(Microphone(options.input_device, keep_audio=False, seconds=options.mic))
            say(f"Talk for {options.mic:g} s, as you would to a child. The audio is not kept.")
        samples = [sample for source in sources for sample in one_person(source, options.role, speech, model)]
    if sum(len(sample.voice.audio) for sample in samples) < _LEAST_S * RATE:
        raise InputError(f"Under {_LEAST_S} s of speech was found. Give 20 s or more.")
    save_profile(options.out, [sample.example(embedder) for sample in samples], embedder.revision)
    counts = ", ".join(f"{count} {role}" for role, count in Counter(sample.role for sample in samples).items())
    say(f"Saved in {options.out}, from these utterances: {counts}. Use it with --voice {options.out}")
