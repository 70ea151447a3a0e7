"""List the microphones."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Give a number or a part of a name to --input-device."


def run(options: Namespace) -> None:
    from asd_stream.streamer.audio.microphone import input_devices

    for device in input_devices():
        default = ", the default" if device.default else ""
        print(
            f"{device.index:3}  {device.name}  ({device.system}, {device.rate} Hz, {device.channels} channels{default})"
        )
