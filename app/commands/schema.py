"""Print the JSON Schema of the events, or of the commands that a client may send."""

import json
from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("of", nargs="?", choices=("events", "commands"), default="events")


def run(options: Namespace) -> None:
    from asd_stream.streamer.events.commands import COMMAND
    from asd_stream.streamer.events.parsing import EVENT

    schema = EVENT.json_schema(mode="serialization") if options.of == "events" else COMMAND.json_schema()
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"asd-stream {options.of}"}
    print(json.dumps(head | schema, indent=1))
