"""The options of every command that serves the dashboard."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.options.analysis import port

if TYPE_CHECKING:
    from asd_stream.streamer.web.server import Server


def add_serving(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the dashboard")
    group.add_argument("--port", type=port, default=0, metavar="N", help="any free one if not given")
    group.add_argument("--blind", action="store_true", help="hide the estimates until someone reveals them")
    group.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        type=_origin,
        metavar="URL",
        help="let this site's pages open the WebSocket, such as http://localhost:3000; may be repeated",
    )
    group.add_argument("--host", default="127.0.0.1", metavar="NAME", help="this computer's name, for a tablet")
    group.add_argument("--certificate", type=Path, metavar="PEM", help="a certificate and its key; --host needs it")


def server_from(options: Namespace) -> "Server":
    from asd_stream.streamer.web.server import Server

    return Server(options.port, host=options.host, certificate=options.certificate, origins=options.allow_origin)


def _origin(text: str) -> str:
    if not (found := re.fullmatch(r"(https?://[\w.\-\[\]:]+)/?", text.lower())):
        raise ArgumentTypeError(f"should be a site with no path, such as http://localhost:3000, not '{text}'")
    return found[1]
