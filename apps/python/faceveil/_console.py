"""How the package's commands print what came from outside."""

import argparse
from typing import NoReturn

from faceveil import _core


def printable(text: object) -> str:
    """One line that cannot steer a terminal, as the programs spell it."""
    return _core._printable(str(text).encode(errors="surrogateescape"))


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))
