"""How each kind of failure ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from leafdx.cli.terminal import note
from leafdx.errors import LeafdxError

FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


@contextmanager
def clear_endings() -> Iterator[None]:
    """End every foreseen failure with one line and an exit status."""
    try:
        try:
            yield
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
    raise SystemExit(status)
