"""python -m faceveil.cluster: encrypts a folder of videos on a Ray cluster."""

import argparse
import json
import signal
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Any

from faceveil import Error, PublicKey, __version__
from faceveil._console import ArgumentParser, printable, with_flags

from . import FileResult, connect, disconnect, encrypt_folder
from ._video_task import VideoOptions

_EXAMPLES = """\
examples:
  python -m faceveil.cluster encrypt archive -r alice.pub -o veiled
  python -m faceveil.cluster encrypt /mnt/archive -r alice.pub -o /mnt/veiled \\
      --address head:6379

Run the same command again to resume. See docs/clusters.md."""


def _box(text: str) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,W,H") from None
    return x, y, width, height


def _parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "epilog": _EXAMPLES,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    parser = ArgumentParser("python -m faceveil.cluster", **style)
    parser.add_argument("--version", action="version", version=f"faceveil {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    encrypt = commands.add_parser("encrypt", help="conceal the faces in a folder", **style)
    add = encrypt.add_argument
    add("input", metavar="FOLDER", help="every node must see it, and the output, at one path")
    add("-r", "--recipient", action="append", required=True, metavar="NAME.pub", help="repeatable")
    add("-o", "--output", required=True, metavar="FOLDER", help="gets the same tree")
    add("-f", "--force", action="store_true", help="make finished recordings again")
    add("--address", metavar="HOST:PORT", help="the cluster's head (default: this machine alone)")
    add("--threads", type=int, default=2, metavar="N", help="CPUs for each file (default: 2)")
    add("--no-gpus", action="store_true", help="ask Ray for no GPU")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="wait for a node (120)")
    add("--json", action="store_true", help="one JSON object on stdout")
    add("--quiet", action="store_true", help="only warnings and errors")
    add = encrypt.add_argument_group("as for 'faceveil encrypt'").add_argument
    add("--detector", choices=["auto", "haar", "opencv", "yunet", "none"])
    add("--model", metavar="FILE")
    add("--min-face", type=int, metavar="PIXELS")
    add("--conceal", type=_box, action="append", metavar="X,Y,W,H")
    add("--keep", type=_box, action="append", metavar="X,Y,W,H")
    add("--shape", choices=["rectangle", "ellipse"])
    add("--margin", type=float, metavar="SHARE")
    add("--mask", choices=["solid", "noise", "blur", "pixelate"])
    add("--faces", choices=["raw", "lossless", "lossy"])
    add("--lossless", action="store_true")
    add("--encoder", metavar="NAME")
    add("--crf", type=float, metavar="N")
    add("--preset", metavar="NAME")
    return parser


def _say(kind: str, text: object) -> None:
    print(f"{kind}: {printable(with_flags(text))}", file=sys.stderr)


class _Report:
    """Prints each file as it ends, and then the whole."""

    def __init__(self, *, as_json: bool, quiet: bool) -> None:
        self._json, self._talks = as_json, not (as_json or quiet)
        self._results: list[FileResult] = []
        self._warned: set[str] = set()

    def add(self, result: FileResult) -> None:
        self._results.append(result)
        for warning in result.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                _say("warning", warning)
        if result.error:
            _say("partial" if result.status == "partial" else "error", result.error)
        if self._talks and result.status in ("complete", "partial"):
            print(
                f"{printable(result.output)}: {result.faces} faces in {result.frames} frames, "
                f"by {result.detector} on {result.node}",
                flush=True,
            )
            for track, frame in result.lost_tracks:
                print(f"  track {track} lost at frame {frame}; check that no face shows from there")

    def finish(self) -> int:
        """Returns the exit code."""
        counts = Counter(result.status for result in self._results)
        done, skipped = counts["complete"] + counts["partial"], counts["skipped"]
        if self._json:
            files = sorted(self._results, key=lambda result: result.input)
            summary = {"processed": done, "skipped": skipped, "failed": counts["failed"]}
            print(json.dumps({**summary, "files": [_to_json(file) for file in files]}))
        elif self._talks:
            print(
                f"Encrypted {done} of {len(self._results)} files; {skipped} done before; "
                f"{counts['failed']} failed"
            )
        codes = {result.error.exit_code for result in self._results if result.error}
        return next((code for code in (2, 1, 3, 4) if code in codes), 0)


def _to_json(result: FileResult) -> dict[str, Any]:
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    values["lost_tracks"] = [{"track": track, "frame": at} for track, at in result.lost_tracks]
    values["warnings"] = [with_flags(warning) for warning in result.warnings]
    values["error"] = result.error and with_flags(result.error)
    return {name: str(each) if isinstance(each, Path) else each for name, each in values.items()}


def _encrypt(given: argparse.Namespace) -> int:
    recipients = [PublicKey.load(path) for path in given.recipient]
    options: dict[str, Any] = {
        name: value
        for name in VideoOptions.__annotations__
        if (value := getattr(given, name)) is not None
    }
    if given.address is not None:
        connect(given.address)
    report = _Report(as_json=given.json, quiet=given.quiet)
    encrypt_folder(
        given.input,
        given.output,
        recipients,
        overwrite=given.force,
        threads=given.threads,
        gpus=not given.no_gpus,
        timeout=given.timeout,
        report=report.add,
        **options,
    )
    return report.finish()


def main(arguments: list[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        return _encrypt(given)
    except Error as error:
        _say("error", error)
        return error.exit_code
    except KeyboardInterrupt:
        _say("error", "interrupted; run the same command again to resume")
        return 1


if __name__ == "__main__":
    code = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    disconnect()
    sys.exit(code)
