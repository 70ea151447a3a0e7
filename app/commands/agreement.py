"""Give the raters' percent agreement and weighted kappa, for each item.

It reads the codes that were entered in review or, with --labels, a table that has a rater column.
"""

from argparse import ArgumentParser, Namespace

from asd_stream.models.errors import InputError
from asd_stream.options.training import add_coded, agreement_text, pairing_from


def add_arguments(parser: ArgumentParser) -> None:
    add_coded(parser)


def run(options: Namespace) -> None:
    from asd_stream.offline.training.report.agreement import agreement_of

    pairing = pairing_from(options)
    for line in pairing.left_out:
        print(f"Left out: {line}")
    if not (found := agreement_of([match.ratings for match in pairing.matches], pairing.items)):
        raise InputError("No session has codes from two raters.")
    for item, agreement in found.items():
        print(f"{item:4}  {agreement_text(agreement)}")
