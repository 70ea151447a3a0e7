"""Train the child/adult ProtoNet on your own labelled sessions.

Each input is a session folder whose roles a person has corrected, a recording with a timed transcript of the
same name beside it, or a folder of those. Use the result with --speaker-model.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from asd_stream.options.reading import add_reading, reading_from
from asd_stream.terminal.messages import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="SESSIONS")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a new folder")
    parser.add_argument("--speaker-model", default="bundled", metavar="M", help="whose x-vectors to train on")
    add_reading(parser, folders=False)


def run(options: Namespace) -> None:
    import torch

    from asd_stream.models.voice.embedders import load_embedder
    from asd_stream.models.voice.model import VoiceModel
    from asd_stream.offline.speakers.site import train_site_model

    torch.set_num_threads(1)  # The batches are too small to gain from more threads.
    encoder = load_embedder(options.speaker_model, VoiceModel())
    table = train_site_model(options.inputs, options.out, encoder, reading_from(options), say)
    for measure, scores in table.items():
        print(f"{measure}, %")
        for method, score in scores.items():
            print(f"  {method:42}{score:6.2f}")
    say(f"Saved in {options.out}. Use it with --speaker-model {options.out}")
