"""Download and convert the models now, for use with no network.

To set up a computer that is never online, copy the folder that this prints to it, and name the copy in the
environment variable ASD_STREAM_CACHE.
"""

from argparse import ArgumentParser, Namespace

from asd_stream.configs import PRESETS
from asd_stream.options.analysis import add_settings, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)


def run(options: Namespace) -> None:
    from asd_stream.models.checkpoints import cache_folder, converted
    from asd_stream.streamer.loading import fetch_recognisers, load_models
    from asd_stream.streamer.settings import load_settings

    load_models(settings := settings_from(options))
    converted(settings.training.bert)
    for preset in PRESETS:
        fetch_recognisers(load_settings(preset))
    print(f"The models of these settings and of every preset are in {cache_folder()}")
