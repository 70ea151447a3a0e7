"""The `asd-stream` command."""

import argparse
import gc
import io
import os
import pkgutil
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from asd_stream import commands, live
from asd_stream.models.errors import AsdStreamError
from asd_stream.terminal.messages import say

# Read by native libraries as they load. Idle threads sleep rather than spin.
_ENVIRONMENT = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "KMP_BLOCKTIME": "0",
    "OPENBLAS_NUM_THREADS": "1",
    "HF_HUB_VERBOSITY": "error",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _parse(arguments: list[str]) -> argparse.Namespace:
    modules = {
        found.name.replace("_", "-"): import_module(f"{commands.__name__}.{found.name}")
        for found in pkgutil.iter_modules(commands.__path__)
    }
    name = arguments[0] if arguments and arguments[0] in modules else ""
    module = modules.get(name, live)
    summaries = [f"  {each:15}{(command.__doc__ or '').splitlines()[0]}" for each, command in modules.items()]
    parser = _Parser(
        f"asd-stream {name}".strip(),
        description=module.__doc__,
        epilog=None if name else "\n".join(["commands, each with its own --help:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser.parse_args(arguments[bool(name) :])


def main(arguments: list[str] | None = None) -> int:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(100_000)  # At the default, a fifth of the start goes into searching torch's modules for garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if arguments is None:  # This is the whole program, and not a call from another.
        threading.excepthook = lambda failure: _report(failure.exc_value)
    options = _parse(sys.argv[1:] if arguments is None else arguments)
    try:
        return options.run(options) or 0
    except (AsdStreamError, OSError) as error:
        say(f"asd-stream: {error}")
        return 1
    except KeyboardInterrupt:
        if arguments is None:
            _exit_at_once(130)
        return 130
    except Exception as error:
        _report(error)
        return 1


def _report(error: BaseException | None) -> None:
    from asd_stream.streamer.faults import explain

    say(f"asd-stream: {explain(error) if error else 'A thread has failed'}.")


def _exit_at_once(status: int) -> None:
    """Every file is closed by now, but a helper thread may be inside a model, and Python would crash in ending it."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
