import csv
import random
from types import SimpleNamespace

import pytest

from asd_stream.cli import main


@pytest.fixture
def command(capfd):
    """Run `asd-stream` in this process, so that models stay loaded from test to test."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def damaged():
    """Seeded copies of a text, each with a few spans overwritten by awkward characters or by its own pieces."""

    def copies(text, count):
        chance = random.Random(0)
        for _ in range(count):
            copy = text
            for _ in range(chance.randint(1, 4)):
                at, source = chance.randint(0, len(copy)), chance.randrange(len(text))
                noise = "".join(
                    chance.choices('\n\t *@%$+-=:;|/\\[]<>(){}&_",.\x15\x000159eCXé²中', k=chance.randint(0, 4))
                )
                copy = (
                    copy[:at] + chance.choice([noise, text[source : source + 12]]) + copy[at + chance.randint(0, 6) :]
                )
            yield copy

    return copies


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
