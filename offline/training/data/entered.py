"""The codes that raters entered in review, in place of a table."""

from collections.abc import Mapping

import numpy as np

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import ITEMS, Doubles, Items
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.training.data.joining import Join, Match
from asd_stream.offline.training.data.targets import checked_code, is_named
from asd_stream.streamer.participants import Spellings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.ratings import ratings_of


def entered_codes(jobs: Mapping[str, Job], targets: Items) -> tuple[Join, Items]:
    """With `targets`, those of the four items that nobody coded are left out."""
    stored = {name: ratings_of(SessionFolder.open(job.stored)) if job.stored else {} for name, job in jobs.items()}
    coded = {name for ratings in stored.values() for codes in ratings.values() for name in codes}
    if not coded:
        raise InputError("No session has codes. Enter them with asd-stream review --rater NAME, or give --labels.")
    if absent := [target for target in targets if not any(is_named(name, target) for name in coded)]:
        raise InputError(f"No session has a code for {absent[0]}. They have {', '.join(sorted(coded))}.")
    items = {**{name: codes for name, codes in ITEMS.items() if name in coded or not targets}, **targets}
    spellings, matches, left_out = Spellings(), [], []
    for name, ratings in stored.items():
        given = {rater: _in_order(codes, items, f"{name}, {rater or 'consensus'}") for rater, codes in ratings.items()}
        if any(np.isfinite(each).any() for each in given.values()):
            matches.append(Match(name, spellings.of(jobs[name].facts.participant or name), given))
        else:
            left_out.append(f"{name}: nobody has coded it.")
    return Join(matches, left_out), items


def _in_order(given: Mapping[str, int], items: Items, where: str) -> Doubles:
    found = []
    for item, codes in items.items():
        number = next((code for name, code in given.items() if is_named(name, item)), None)
        try:
            found.append(None if number is None else checked_code(number, codes))
        except ValueError as error:
            raise InputError(f"{where}: {item} is {number}, and {error}.") from None
    return np.array(found, np.float64)
