"""What every route shares: the workspace, the limits, and the threads that run the model."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import Depends, Form, Request, UploadFile
from pydantic import AfterValidator

from leafdx.jobs.workspace import State, Workspace
from leafdx.parallel import cores
from leafdx.web.limits import Limits
from leafdx.web.schemas import KeptPhoto

LONGEST_NAME = 1000


class Service:
    """All slow work runs on a few threads of its own, so the event loop, and `/api/health`, stay free."""

    def __init__(self, workspace: Workspace, limits: Limits) -> None:
        self.workspace, self.limits = workspace, limits
        self._workers = ThreadPoolExecutor(cores(), "leafdx-photo")
        # Changes wait for each other anyway. On their own thread they hold up no diagnosis while they do.
        self._teacher = ThreadPoolExecutor(1, "leafdx-teach")

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._teacher.shutdown(cancel_futures=True)

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._workers.submit(work))

    async def change[Result](self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._teacher.submit(work))

    async def each[Result](self, work: Callable[[bytes, str], Result], uploads: Iterable[UploadFile]) -> list[Result]:
        """Call `work(content, name)` for each upload, a few at a time, so that short requests get their turn."""
        places = asyncio.Semaphore(2 * cores())

        async def in_turn(upload: UploadFile) -> Result:
            async with places:
                return await self.run(lambda: work(upload.file.read(), name_of(upload)))

        tasks = [asyncio.ensure_future(in_turn(upload)) for upload in uploads]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


def name_of(upload: UploadFile) -> str:
    """Only ever shown or echoed, never used as a path."""
    return (upload.filename or "photo")[-LONGEST_NAME:]


def kept_photos(state: State, keys: Iterable[str]) -> list[KeptPhoto]:
    return [KeptPhoto(key, state.names[key], f"/api/photos/{key}") for key in keys]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
CropField = Annotated[
    str | None,
    Form(max_length=200, description="Answer within this crop only."),
    AfterValidator(lambda crop: (crop or "").strip() or None),
]
