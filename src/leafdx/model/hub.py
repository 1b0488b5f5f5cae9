"""Others' pretrained tensors, named by revision and hash. This is the only code that reaches the network."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from leafdx.errors import ModelError

CACHE_VARIABLE = "LEAFDX_CACHE"
_LONGEST_WAIT = 24 * 3600


def cache_folder() -> Path:
    if named := os.environ.get(CACHE_VARIABLE):
        return Path(named).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("leafdx", appauthor=False)


def hub_file(repository: str, file: str, revision: str | None, again: bool = False) -> Path:
    """The file from the hub's own cache or from the hub, with no token sent."""
    from huggingface_hub import constants, hf_hub_download

    # A huge HF_HUB_ETAG_TIMEOUT means "keep waiting", but httpcore2 2.19 fails to connect with one over 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    return Path(hf_hub_download(repository, file, revision=revision, token=False, force_download=again))


@dataclass(frozen=True)
class HubTensors:
    """A safetensors file on the Hugging Face hub, and which graph inputs it fills."""

    repository: str
    revision: str
    file: str
    sha256: str
    inputs: dict[str, str] = field(default_factory=dict)  # the graph's name -> the file's name

    @property
    def local_name(self) -> str:
        """The file's name in a folder that `leafdx download --to` prepared."""
        return f"{self.sha256[:32]}.safetensors"

    def fetch(self) -> Path:
        """The checked file: from leafdx's cache folder, the hub's own cache or, failing those, the hub."""
        path = cache_folder() / self.local_name
        if not self._is_whole(path):
            path = self._download(again=False)
        if not self._is_whole(path):
            path = self._download(again=True)
            if not self._is_whole(path):
                raise ModelError(f"The hub's copy of {self.repository} is not the one that this model was made with.")
        return path

    def _is_whole(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256

    def _download(self, again: bool) -> Path:
        from huggingface_hub.errors import HfHubHTTPError

        try:
            return hub_file(self.repository, self.file, self.revision, again)
        except Exception as error:  # The hub's client raises those of whichever HTTP library it uses.
            if isinstance(error, OSError) and error.errno:
                raise
            refusal = next((one for one in (error, error.__cause__) if isinstance(one, HfHubHTTPError)), None)
            trouble = f"HTTP {refusal.response.status_code} from the hub" if refusal else "No network"
            retry = "Retry later" if refusal else "Connect and retry"
            raise ModelError(
                f"{trouble}, and no cached copy of {self.repository}, which this model needs once. {retry}, "
                f"or run 'leafdx download --to DIR' on another machine and set {CACHE_VARIABLE} to a copy of DIR here."
            ) from error
