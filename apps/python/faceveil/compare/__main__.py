"""The command line."""

import argparse
import sys
from collections.abc import Callable, Sequence

import faceveil
from faceveil._console import ArgumentParser, printable

from . import library, report
from .published import PUBLISHED
from .trial import Result, Trial


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = ArgumentParser(
        prog="python -m faceveil.compare",
        description="Measures every template scheme on the same embeddings, beside the papers' "
        "figures. Each scheme's scores are checked against the plain ones first.",
        epilog="Example: %(prog)s faces.npy --pairs pairs.csv --labels people.txt",
    )
    add = parser.add_argument
    add("embeddings", metavar="EMBEDDINGS", help=".npy or CSV, with a row for each photo")
    add("--pairs", metavar="FILE", required=True, help="CSV with the columns a,b,same")
    add("--labels", metavar="FILE", help="each row's person, for calibrating the thresholds")
    add(
        "--scheme",
        action="append",
        choices=list(PUBLISHED),
        metavar="NAME",
        help="measure only this; may be repeated: %(choices)s",
    )
    add(
        "--slow-pairs",
        type=int,
        default=200,
        metavar="N",
        help="how many pairs CKKS, BFV, NTRU and Paillier encrypt (default: %(default)s)",
    )
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    add("--quiet", action="store_true", help="show no progress")
    add("--version", action="version", version=f"faceveil {faceveil.__version__}")
    options = parser.parse_args(arguments)
    if options.slow_pairs < 1:
        parser.error("--slow-pairs must be at least 1")
    return options


def _measure_of(scheme: str) -> Callable[[str, Trial], Result]:
    if scheme in faceveil.GALLERY_SCHEMES:
        return library.measure
    try:
        from .peers import MEASURES
    except ImportError as error:
        message = f"{scheme} needs more packages: pip install 'faceveil[compare]'"
        raise faceveil.Error(message) from error
    return MEASURES[scheme]


def _load(options: argparse.Namespace) -> Trial:
    rows = faceveil.load_embeddings(options.embeddings)
    labels = None if options.labels is None else faceveil.load_labels(options.labels, rows)
    pairs = faceveil.load_pairs(options.pairs, rows)
    if set(pairs[:, 2].tolist()) != {0, 1}:
        raise faceveil.Error(f"{options.pairs} needs pairs of one person and pairs of two")
    return Trial(rows, labels, pairs, options.slow_pairs)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    try:
        measures = {scheme: _measure_of(scheme) for scheme in options.scheme or PUBLISHED}
        trial = _load(options)
        results = []
        for scheme, measure in measures.items():
            if sys.stderr.isatty() and not options.quiet:
                print(f"Measuring {scheme}", file=sys.stderr)
            try:
                results.append(measure(scheme, trial))
            except faceveil.Error as error:
                raise faceveil.Error(f"{scheme}: {error}") from error
    except faceveil.Error as error:
        print(f"faceveil.compare: {printable(error)}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    print((report.as_json if options.json else report.as_markdown)(trial, results))
    return 0


if __name__ == "__main__":
    sys.exit(main())
