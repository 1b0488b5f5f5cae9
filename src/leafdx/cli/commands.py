"""The table of commands, as a Typer application."""

from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from leafdx.cli.endings import clear_endings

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


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [name for name in COMMANDS if name in self.commands]

    def invoke(self, ctx: Any) -> None:
        with clear_endings():
            super().invoke(ctx)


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
        cls=_Commands,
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
