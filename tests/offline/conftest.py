import csv
from types import SimpleNamespace

import pytest

from asd_stream.cli import main


@pytest.fixture
def command(capsys):
    """Run `asd-stream` in this process, so that models stay loaded from test to test."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def rows_of():
    def read(path):
        with path.open(encoding="utf-8-sig", newline="") as table:
            return list(csv.DictReader(table))

    return read


@pytest.fixture(scope="session")
def write_script(demo_script):
    """Write some of the demo's lines as a human transcript in CSV."""

    def write(path, lines=demo_script, columns=("start_s", "end_s", "role", "text")):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([columns, *([line[name] for name in columns] for line in lines)])
        return path

    return write
