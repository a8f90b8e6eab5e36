"""How the package's commands print what came from outside."""

import argparse
import re
from typing import NoReturn

from faceveil import _core


def printable(text: object) -> str:
    """One line that cannot steer a terminal, as the programs spell it."""
    return _core._printable(str(text).encode(errors="surrogateescape"))


def with_flags(text: object) -> str:
    """The library's `min_face` as a command's --min-face."""
    flags = {"overwrite": "--force", "output": "-o"}
    return re.sub(
        r"`([a-z_]+)`", lambda name: flags.get(name[1], "--" + name[1].replace("_", "-")), str(text)
    )


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))
