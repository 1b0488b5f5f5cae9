"""The `leafdx` command: its table of commands, and how each kind of failure ends."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from leafdx.cli.terminal import note
from leafdx.errors import LeafdxError

# Each is a function or a Typer group in a module of this package. Only the command that is called is imported.
COMMANDS: dict[str, str] = {
    "diagnose": "diagnose:diagnose",
    "survey": "survey:survey",
    "serve": "serve:serve",
    "teach": "teach:teach",
    "forget": "teach:forget",
    "info": "info:info",
    "download": "info:download",
    "export": "export:export",
    "evaluate": "evaluate:app",
    "split": "split:split",
    "train": "train:app",
    "figures": "figures:figures",
    "reproduce": "reproduce:reproduce",
}

FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


class _ClearEndings(TyperGroup):
    """Ends every foreseen failure with one line and an exit status."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for name in COMMANDS if name in self.commands]

    def invoke(self, ctx: Any) -> None:
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
            return
        except LeafdxError as error:
            message, status = f"Error: {error}", FAILED
        except KeyboardInterrupt:
            message, status = "Interrupted.", INTERRUPTED
        except BrokenPipeError:
            message, status = "Stopped: the output was closed.", PIPE_CLOSED
        except MemoryError:
            message, status = "Error: this machine has run out of memory.", FAILED
        except OSError as error:
            where = f": {error.filename}" if error.filename else ""
            message, status = f"Error: {error.strerror or error}{where}.", FAILED
        for stream, last_words in ((sys.stdout, None), (sys.stderr, message)):
            try:
                if last_words:
                    note(last_words)
                stream.flush()
            except OSError:
                # Or Python would try again as it exits, and print a traceback.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise typer.Exit(status)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"leafdx {version('leafdx')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Name the disease on a leaf photo, and learn a new one from a few photos."""


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """The Typer application, with the named commands."""
    app = typer.Typer(
        cls=_ClearEndings,
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"leafdx.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _tune_process(called: Sequence[str]) -> None:
    """Together these take a quarter off the time for one photo."""
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    if {"diagnose", "teach", "survey", "serve"}.intersection(called):
        # No collection on the way out. With torch loaded, its libraries would report that as a leak.
        atexit.register(gc.freeze)
        # Each core has its own photo, so NumPy's threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Pillow warns of odd metadata in photos that it reads well; one that it cannot read gets its own row.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    called = [name for name in (sys.argv[1:] if arguments is None else arguments)[:1] if name in COMMANDS]
    if arguments is None:
        _tune_process(called)
    try:
        build_app(called or COMMANDS)(args=arguments, prog_name="leafdx")
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    return 0
