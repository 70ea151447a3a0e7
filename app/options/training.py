"""The options that `train` and `evaluate` share: sessions, and the codes that examiners gave them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.models.errors import SettingsError
from asd_stream.options.analysis import add_settings, positive
from asd_stream.options.reading import add_reading, language_from, reading_from

if TYPE_CHECKING:
    from asd_stream.offline.training.data.cohort import Cohort
    from asd_stream.offline.training.data.gathering import Pairing
    from asd_stream.offline.training.report.agreement import Agreement
    from asd_stream.offline.training.report.results import Results
    from asd_stream.streamer.settings import Settings

_PAPER_EPOCHS = 20


def add_coded(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sessions",
        nargs="+",
        type=Path,
        metavar="SESSIONS",
        help="session folders, recordings, transcripts or a manifest",
    )
    parser.add_argument(
        "--labels", type=Path, metavar="TABLE", help="the examiners' codes, CSV or xlsx; else those entered in review"
    )
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=HEADING",
        help="where the table keeps participant, visit, date, file, examiner, rater, module, sex, age or an item",
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="NAME",
        help="another item, or a total such as SA or CSS; NAME=LOW-HIGH gives its range",
    )
    add_reading(parser)


def add_scored(parser: ArgumentParser, out: str) -> None:
    add_coded(parser)
    parser.add_argument("--out", required=True, type=Path, metavar=out, help="a new folder")
    parser.add_argument("--preview", action="store_true", help="show which row goes with which session, and stop")
    parser.add_argument(
        "--study",
        default=Path("scored-sessions"),
        type=Path,
        metavar="DIR",
        help="where recordings and transcripts become session folders, once (default: scored-sessions)",
    )
    parser.add_argument(
        "--adapt-bert",
        nargs="?",
        type=lambda text: max(1, round(positive(text))),
        const=_PAPER_EPOCHS,
        default=0,
        metavar="EPOCHS",
        help=f"first adapt BERT to these transcripts, for {_PAPER_EPOCHS} epochs as in the paper; wants a GPU",
    )
    add_settings(parser)


def pairing_from(options: Namespace, language: str | None = None, study: Path | None = None) -> "Pairing":
    """Each session with its codes. `study` is passed over where it lies among the inputs, unless it is one of them."""
    from asd_stream.offline.batch.planning import plan
    from asd_stream.offline.training.data.code_table import read_code_table
    from asd_stream.offline.training.data.gathering import pair
    from asd_stream.offline.training.data.targets import targets_of
    from asd_stream.streamer.events.facts import Facts

    targets, reading = targets_of(options.target), {"encoding": options.encoding, "sheet": options.sheet}
    if options.column and not options.labels:
        raise SettingsError("--column goes with --labels.")
    labels = options.labels and read_code_table(options.labels, options.column, targets=targets, **reading)
    inputs = [path for path in options.sessions if path != options.labels]  # A shell's * may have caught the table.
    passed_over = None if study and study.resolve() in map(Path.resolve, inputs) else study
    return pair(plan(inputs, Facts(), reading_from(options), language=language, out=passed_over), labels, targets)


def cohort_from(options: Namespace, settings: "Settings", check: Callable[[Sequence[str]], None]) -> "Cohort | None":
    """Prints the join; None under --preview. `check` may refuse the participants before any audio is analysed."""
    import torch

    from asd_stream.offline.training.data.gathering import gather, preview
    from asd_stream.offline.training.report.outputs import check_free
    from asd_stream.streamer.loading import thread_count

    check_free(options.out)
    pairing = pairing_from(options, language_from(options, settings), options.study)
    print("\n".join(preview(pairing)), flush=True)
    if options.preview:
        return None
    check(pairing.participants)
    cohort = gather(pairing, options.study, settings)
    for line in cohort.left_out[len(pairing.left_out) :]:
        print(f"Left out: {line}", flush=True)
    torch.set_num_threads(thread_count(settings))
    return cohort


def print_results(results: "Results", withheld: dict[str, str]) -> None:
    for item, scores in results.whole["model"].items():
        figures = "no codes."
        if scores:
            figures = f"MAE {scores.mae:.2f}, 80% intervals held {scores.coverage:.0%} of {scores.sessions}."
        if scores and scores.spearman_interval:
            low, high = scores.spearman_interval
            figures = f"Spearman {scores.spearman:.2f} ({low:.2f} to {high:.2f}), {figures}"
        if item in withheld:
            figures += f" WITHHELD: {withheld[item]}"
        elif unbeaten := results.unbeaten(item):
            figures += f" It does not beat the {' or '.join(unbeaten)} baseline."
        elif scores:
            figures += " It beats every baseline."
        if scores and (raters := results.raters.get(item)):
            figures += f" {agreement_text(raters)} The model agrees with the codes in {scores.agreement:.0%}."
        print(f"{item:4}  {figures}")


def agreement_text(agreement: "Agreement") -> str:
    kappa = "not defined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    return f"Raters agree in {agreement.exact:.0%} (weighted kappa {kappa}) over {agreement.sessions} sessions."
