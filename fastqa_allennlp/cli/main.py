"""The entry point: parsing arguments, running a subcommand, and mapping errors to messages and exit statuses."""

import argparse
import atexit
import gc
import io
import logging
import os
import signal
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from fastqa_allennlp.cli.command import (
    EXIT_BROKEN_PIPE,
    EXIT_FAILURE,
    EXIT_SIGNAL_BASE,
    EXIT_SUCCESS,
    EXIT_USAGE,
    Command,
    UsageError,
)
from fastqa_allennlp.cli.terminal import ReportingHandler, report
from fastqa_allennlp.errors import FastQAError

# The module in `commands` that defines each subcommand. Only the module of the one that runs is imported.
COMMAND_MODULES = {
    **dict.fromkeys(("ask", "search"), "answering"),
    "extract": "extraction",
    **dict.fromkeys(("index", "serve", "mcp"), "serving"),
    **dict.fromkeys(("predict", "evaluate", "compare"), "questions"),
    **dict.fromkeys(("tune", "calibrate", "export", "archive", "mix", "teach"), "models"),
    **dict.fromkeys(("configs", "page"), "resources"),
}
_GC_THRESHOLD = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default that of the process, and return the exit status."""
    argv = sys.argv[1:] if argv is None else argv
    _prepare_process()
    try:
        arguments = _build_parser(argv).parse_args(argv)
        exit_status: int = arguments.command.run(arguments) or EXIT_SUCCESS
        sys.stdout.flush()
        return exit_status
    except UsageError as error:
        report(f"{error} (see `fastqa {arguments.command.name} --help`)")
        return EXIT_USAGE
    except BrokenPipeError:
        return EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        report("interrupted")
        return EXIT_SIGNAL_BASE + signal.SIGINT
    except (FastQAError, OSError, MemoryError) as error:
        report(_describe_error(error))
        return EXIT_FAILURE
    except RuntimeError as error:
        from concurrent.futures import BrokenExecutor

        if not isinstance(error, BrokenExecutor):
            raise
        report("a worker process died. If memory ran out, try fewer --jobs.")
        return EXIT_FAILURE
    finally:
        _flush_stdout()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report(f"{message} (see `{self.prog} --help`)")
        sys.exit(EXIT_USAGE)


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(parser.prog, version("fastqa-allennlp"))
        parser.exit()


def _build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Return a parser for the subcommand that `argv` names, or for all of them if it names none."""
    parser = _Parser(prog="fastqa", description="Extractive question answering for a CPU.")
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="fastqa")
    for name in argv[:1] if argv and argv[0] in COMMAND_MODULES else COMMAND_MODULES:
        module = import_module(f"fastqa_allennlp.cli.commands.{COMMAND_MODULES[name]}")
        command: Command = getattr(module, f"run_{name}")
        subparser = subparsers.add_parser(
            name,
            help=command.run.__doc__,
            description=textwrap.fill(command.run.__doc__ or "", 78),
            epilog="example:\n" + textwrap.indent(command.examples, "  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(command=command)
        for names, settings in command.arguments:
            # Setting `required` afterwards can also make a positional list optional. With nargs="*", no path could
            # follow an option.
            action = subparser.add_argument(*names, **{key: settings[key] for key in settings.keys() - {"required"}})
            action.required = settings.get("required", action.required)
    return parser


def _prepare_process() -> None:
    # Collecting the objects that imports create, at start-up and again at exit, took 8% of a cold `fastqa ask`.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(_skip_final_collection)
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by the parent process
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("fastqa_allennlp")
    logger.handlers, logger.propagate = [ReportingHandler()], False
    # By default, these signals end the process without removing its temporary files.
    for signal_number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, lambda received, _: sys.exit(EXIT_SIGNAL_BASE + received))


def _skip_final_collection() -> None:
    if "torch" not in sys.modules:  # Its triton extension would print each uncollected object as a leak.
        gc.freeze()


def _describe_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _flush_stdout() -> None:
    """Flush standard output. What cannot be written is discarded, or Python retries at exit and prints an error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
