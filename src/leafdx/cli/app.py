"""The start of the `leafdx` command."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from leafdx.cli.endings import INTERRUPTED, clear_endings
from leafdx.cli.terminal import note


def _tune_process(called: Sequence[str]) -> None:
    """Together these take a quarter off the time for one photo."""
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    if {"diagnose", "teach", "survey", "serve"}.intersection(called):
        # No collection on the way out. With torch loaded, its libraries would report that as a leak.
        atexit.register(gc.freeze)
        # Each core has its own photo, so NumPy's threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _is_bare_diagnose(words: Sequence[str]) -> bool:
    """With only paths there is nothing to parse, and importing Typer would take a third of the time for one photo."""
    if len(words) < 2 or words[0] != "diagnose":
        return False
    return all(not word.startswith("-") and os.path.lexists(word) for word in words[1:])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Pillow warns of odd metadata in photos that it reads well; one that it cannot read gets its own row.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    words = sys.argv[1:] if arguments is None else arguments
    if arguments is None:
        _tune_process(words[:1])
    try:
        if _is_bare_diagnose(words):
            from leafdx.cli.diagnosing import diagnose_paths

            with clear_endings():
                diagnose_paths([Path(word) for word in words[1:]])
        else:
            from leafdx.cli.commands import COMMANDS, build_app

            build_app([name for name in words[:1] if name in COMMANDS] or COMMANDS)(args=arguments, prog_name="leafdx")
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    return 0
