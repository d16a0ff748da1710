"""The ``skcuda-c`` command."""

import argparse
import sys
from collections.abc import Sequence

import skcuda_c as sk
from skcuda_c import _demo


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="skcuda-c", description=sk.__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {sk.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "demo", help="multiply a large stack, check it against NumPy and print the speed"
    ).set_defaults(run=_demo.run)
    arguments = parser.parse_args(argv)
    try:
        return 0 if arguments.run() else 1
    except (sk.CudaError, sk.LibraryNotFound, MemoryError, ValueError) as error:
        print(f"skcuda-c: {error}", file=sys.stderr)
        return 1
