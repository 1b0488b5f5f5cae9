"""Tell the caller how far a long run has come."""

from collections.abc import Callable, Iterable, Iterator

Progress = Callable[[str, int, int], object]
"""Called with the name of the stage, the steps done and the steps in all."""


def tracked[Item](items: Iterable[Item], stage: str, total: int, progress: Progress | None) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        if progress:
            progress(stage, done, total)
        yield item
