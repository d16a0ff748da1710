"""The ``skcuda-c`` command."""

import argparse
import io
import sys
from collections.abc import Sequence

import skcuda_c as sk
from skcuda_c._bench import command as _bench
from skcuda_c._cli import demo as _demo
from skcuda_c._cli import doctor as _doctor
from skcuda_c._cli import run as _run


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"] and words[1:] not in ([], ["-m"]) and words[1] not in ("-h", "--help"):
        return _run.run(words[1:])  # its options and its errors are the program's own
    parser = argparse.ArgumentParser(prog="skcuda-c", description=sk.__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {sk.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "demo", help="time a product and a fused formula, and check them against NumPy"
    ).set_defaults(run=lambda _: _demo.run())
    doctor = commands.add_parser("doctor", help="say which CUDA is used, and what is wrong with it")
    doctor.add_argument("--json", action="store_true", help="print the report as JSON")
    doctor.set_defaults(run=lambda arguments: _doctor.run(arguments.json))
    bench = commands.add_parser("bench", help="time this GPU against its floor and other libraries")
    _bench.add_arguments(bench)
    bench.set_defaults(run=_bench.run)
    run = commands.add_parser("run", help="run a program that was written for scikit-cuda")
    run.add_argument("-m", action="store_true", help="the program is a module, as in python -m")
    run.add_argument("program", help="a Python script")
    run.add_argument("arguments", nargs="*", default=[], help="passed on as they are")
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return 0 if arguments.run(arguments) else 1
    except _doctor.FAILURES as error:
        print(f"skcuda-c: {error}", file=sys.stderr)
        return 1
