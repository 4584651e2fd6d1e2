"""The entry point: finds the subcommand, and turns errors into messages and exit statuses."""

from __future__ import annotations

import errno
import gc
import io
import os
import signal
import sys
import warnings
from functools import cache, partial
from importlib import import_module
from typing import Any, NoReturn

import click

from abstain._atomic import no_scratch, reason_in
from abstain._errors import InfeasibleError, InputError, is_interruption
from abstain._text import printable
from abstain._version import __version__

COMMANDS = {
    "demo": "Fit a rule on bundled data, to see what abstain does.",
    "fit": "Find the best rule for a file of scores and labels.",
    "label": "Choose which rows to label, and certify a rule from few labels.",
    "apply": "Add a rule's decisions to a file.",
    "monitor": "Check a deployed rule's log, and ring an alarm if it has drifted.",
    "evaluate": "Measure a rule on labelled rows.",
    "report": "Write an HTML page that explains a rule.",
    "export": "Write a rule as an SQL expression or an ONNX model.",
    "compare": "Say which of several models to use at which costs.",
}
"""Each is the `command` of the module with its name, imported only when it is run."""

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"abstain._cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warn_once = cache(partial(_say, "Warning"))
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            try:
                return super().invoke(ctx)
            except InputError as error:
                _say("Error", error)
                ctx.exit(2)
            except InfeasibleError as error:
                _say("Error", error)
                ctx.exit(3)
            except MemoryError:
                _say("Error", "There is not enough memory for these rows. Use a sample of them.")
                ctx.exit(2)
            except BrokenPipeError:
                raise  # click ends quietly
            except OSError as error:
                _say("Error", _explained(error))
                ctx.exit(2)
            except (KeyboardInterrupt, Exception) as error:
                if is_interruption(error):
                    _say("Stopped", "no file was changed.")
                    ctx.exit(130)
                # Readers and writers word their own failures, which leaves DuckDB's scratch files.
                duckdb = sys.modules.get("duckdb")
                if duckdb is None or not isinstance(error, duckdb.IOException):
                    raise
                _say("Error", no_scratch(reason_in(error)))
                ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="abstain")
def cli() -> None:
    """Turn a model's scores into the best three-way rule: negative, abstain, positive.

    Exit status: 0 done, 2 bad input or usage, 3 the goal cannot be met, 4 an alarm is active.
    """


def main() -> None:
    for number in _ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _terminate)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads only slow the start
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Unbuffered, as under `python -u`, it would drop what a full disk refuses without a word.
        sys.stdout = open(1, "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # imports and batches of rows make many objects and few cycles
    try:
        cli(prog_name="abstain", windows_expand_args=False)  # a pattern is for the reader
    finally:
        _abandon_unprinted()
        gc.freeze()  # or the interpreter walks them all once more on its way out


def _terminate(number: int, frame: object) -> NoReturn:
    """Unwind, so that scratch files are removed. A closing terminal may signal twice."""
    if number != signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _abandon_unprinted() -> None:
    """What a full disk refused is still in the buffer, and Python would complain of it again."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explained(error: OSError) -> str:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return str(error)
    return (
        f"{error.strerror}. Make room where standard output goes, and in the temporary folder, "
        "which the variable TMPDIR names."
    )


def _say(kind: str, message: object) -> None:
    click.echo(f"{kind}: " + "\n".join(map(printable, str(message).split("\n"))), err=True)
