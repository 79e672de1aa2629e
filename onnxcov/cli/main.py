"""The `onnxcov` command: finds the verb, and turns errors into one line and an exit code."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

import click

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.memory import fit_threads_to_cap, memory_cap
from onnxcov.base.wording import byte_size, did_you_mean
from onnxcov.cli.output import note

# In the order of use. Each is `command` in the module of its name, imported only when it is called.
VERBS = (
    *("fetch", "scan", "hist", "plan", "roadmap", "verify"),
    *("backends", "check", "conform", "lower", "ops", "component", "report"),
)


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in VERBS:
            raise click.UsageError(f"no such command: {cmd_name}{did_you_mean(cmd_name, VERBS)}", ctx)
        command: click.Command = importlib.import_module(f"onnxcov.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # caught here, as click would exit 1, which means a failed gate
            for stream in (sys.stdout, sys.stderr):  # so that nothing is flushed into it at exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(141)


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="onnxcov", prog_name="onnxcov")
def cli() -> None:
    """Which ONNX operators to write, in which order, with proof that they are enough.

    \b
    Example:
      onnxcov scan models/
      onnxcov plan --target 90%
      onnxcov verify --target 90%

    Exit 0: done. 1: a gate or a verification failed. 2: it could not run.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and give its exit code."""
    try:
        return cli.main(arguments, prog_name="onnxcov", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        message = " ".join(error.format_message().split()).rstrip(".")
        note(f"error: {message} (see {error.ctx.command_path if error.ctx else 'onnxcov'} --help)")
    except OnnxcovError as error:
        note(f"error: {error}")
    except MemoryError:
        cap = memory_cap()
        fix = f"raise the cap of {byte_size(cap)} (ulimit), or take" if cap else "take"
        note(f"error: out of memory; {fix} fewer models with --select or --skip")
    except ImportError as error:
        if not (cap := memory_cap()) or not error.path:  # a library with no room to load has its path
            raise
        note(f"error: cannot load {error.name} under the memory cap of {byte_size(cap)}; raise it (ulimit)")
    except OSError as error:
        note(f"error: {f'{error.filename}: ' if error.filename else ''}{cause_of(error)}")
    except (click.Abort, KeyboardInterrupt):
        return 130
    return 2


def main() -> None:
    """SIGTERM is treated as Ctrl-C is, so that a cancelled CI job leaves no scratch files either."""
    interrupted = 0

    def interrupt(number: int, _frame: object) -> None:
        nonlocal interrupted
        interrupted = 128 + number
        raise KeyboardInterrupt

    def unraisable(failure: "sys.UnraisableHookArgs") -> None:
        if interrupted and failure.exc_type is KeyboardInterrupt:  # Python drops it in a finalizer
            os._exit(interrupted)
        sys.__unraisablehook__(failure)

    heard = [
        number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in heard:
        signal.signal(number, interrupt)
    sys.unraisablehook = unraisable
    fit_threads_to_cap()
    gc.set_threshold(50_000)  # a census is many small tuples, which the default searches again and again
    try:
        code = run()
    except Exception:
        if not interrupted:  # an extension that is being imported turns Ctrl-C into an error of its own
            sys.excepthook(*sys.exc_info())
            note("error: this is a fault in onnxcov; please report it, with the lines above")
        code = 2  # Python's own 1 would read as a failed gate
    for number in heard:
        signal.signal(number, signal.SIG_DFL)
    gc.freeze()  # or Python searches all that is left for cycles, only to exit
    sys.exit(interrupted or code)
