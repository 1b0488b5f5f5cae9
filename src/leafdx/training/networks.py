"""Any network of timm's or torchvision's, by name, as a backbone from RGB to an embedding."""

import difflib
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import timm
import torch
import torchvision
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors import SafetensorError
from torch import Tensor, nn

from leafdx.errors import ModelError, UsageError
from leafdx.model.hub import hub_file
from leafdx.photos.labels import letters
from leafdx.training.export import IMAGENET_MEAN, IMAGENET_STD, Normalise

TORCHVISION = "torchvision/"

# As the MLFAnet paper spells them. Its VGGs get batch norm, without which the deep ones do not train from scratch.
PAPER_NETWORKS = {
    **{f"ResNet-{depth}": f"resnet{depth}" for depth in (18, 34, 50, 101, 152)},
    **{f"VGG-{depth}": f"vgg{depth}_bn" for depth in (11, 13, 16, 19)},
    "DenseNet-121": "densenet121",
    "EfficientNet-b3": "efficientnet_b3",
    "ShuffleNet-v2": f"{TORCHVISION}shufflenet_v2_x1_0",
    "MobileNet-v3": "mobilenetv3_large_100",
}

_VGG_STRIDE = 32
_MISFITS = (RuntimeError, ValueError, AssertionError, TypeError, KeyError, IndexError, ZeroDivisionError)
_BAD_FILES = (SafetensorError, pickle.UnpicklingError, EOFError)


class Backbone(nn.Module):
    """Maps RGB 0..1 (n, 3, size, size) to an embedding (n, width), through a `network` that has no last layer.

    Where the embedding is the average of the network's `forward_features`, it also gives that map as patches
    (n, rows, columns, width), for heat maps. A network that does not take this size is refused at once.
    """

    def __init__(
        self,
        network: nn.Module,
        size: int,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.normalise, self.network, self.size = Normalise(mean, std), network.eval(), size
        self.pretrained = pretrained
        probe = torch.randn(2, 3, size, size, generator=torch.Generator().manual_seed(0))
        with torch.no_grad():
            try:
                embedding = network(probe)
            except _MISFITS as error:
                raise UsageError(f"The network does not take photos of {size} px: {_reason(error)}") from error
            if not isinstance(embedding, Tensor) or embedding.ndim != 2:
                raise UsageError("The network must map (n, 3, size, size) to one embedding (n, d).")
            features = self._features(probe) if hasattr(network, "forward_features") else None
        self.width = embedding.shape[1]
        self.has_patches = (
            isinstance(features, Tensor)
            and features.shape[:-2] == embedding.shape
            and bool((features.mean((2, 3)) - embedding).abs().max() < 1e-4 * embedding.abs().max())
        )

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        if not self.has_patches:
            return (self.network(self.normalise(rgb)),)
        features = self._features(self.normalise(rgb))
        return features.mean((2, 3)), features.permute(0, 2, 3, 1)

    def _features(self, x: Tensor) -> Tensor:
        return self.network.forward_features(x)  # type: ignore[operator, no-any-return]


def resolve(name: str) -> str:
    """timm's name, or `torchvision/NAME`. A library's own spelling comes before the paper's, and timm comes first."""
    theirs = torchvision.models.list_models(torchvision.models)
    if timm.is_model(name) and not name.startswith(TORCHVISION):
        try:
            timm.get_pretrained_cfg(name)
        except RuntimeError as error:
            tagged = timm.list_pretrained(f"{name.partition('.')[0]}.*")[:5]
            raise UsageError(f"timm has no weights {name!r}. It has: {', '.join(tagged) or 'none'}.") from error
        return name
    if name.removeprefix(TORCHVISION) in theirs:
        return TORCHVISION + name.removeprefix(TORCHVISION)
    if found := next((own for spelling, own in PAPER_NETWORKS.items() if letters(spelling) == letters(name)), None):
        return found
    known = {letters(known): known for known in (*theirs, *timm.list_models(), *PAPER_NETWORKS)}
    near = [known[key] for key in difflib.get_close_matches(letters(name.removeprefix(TORCHVISION)), known, n=5)]
    advice = f"Did you mean {', '.join(near)}?" if near else "Name one of timm's or torchvision's, such as resnet18."
    raise UsageError(f"There is no network {name!r}. {advice}")


def build(name: str, size: int, weights: Path | None = None) -> Backbone:
    """The named network, with random weights or with those in a file of its library's."""
    name = resolve(name)
    if name.startswith(TORCHVISION):
        with _building(name, size, weights):
            network = _torchvision(name.removeprefix(TORCHVISION), weights)
        return Backbone(network, size, pretrained=weights is not None)
    network = timm_network(name, size, weights)
    if isinstance(network, timm.models.VGG) and not weights:
        _fit_dense_layer(network.pre_logits, size // _VGG_STRIDE)
    settings: Any = network.pretrained_cfg
    return Backbone(network, size, settings["mean"], settings["std"], pretrained=weights is not None)


def timm_network(name: str, size: int, weights: Path | None = None, channels: int = 3) -> nn.Module:
    """Maps (n, channels, size, size) to an embedding (n, d)."""
    with _building(name, size, weights):
        settings = timm.get_pretrained_cfg(name)
        resized = settings and settings.fixed_input_size and settings.input_size[-1] != size
        network: nn.Module = timm.create_model(
            name,
            pretrained=weights is not None,
            pretrained_cfg_overlay={"file": str(weights), "custom_load": False} if weights else None,
            num_classes=0,
            in_chans=channels,
            **({"img_size": size} if resized else {}),  # type: ignore[arg-type]
        )
    return network


def hub_weights(name: str, revision: str | None = None) -> tuple[Path, str]:
    """timm's pretrained weights, and the repository and commit that they came from."""
    if name.startswith(TORCHVISION):
        address = torchvision.models.get_model_weights(name.removeprefix(TORCHVISION))["DEFAULT"].url
        raise UsageError(f"torchvision's weights are not on the hub. Download {address}, and name it with --weights.")
    settings = timm.get_pretrained_cfg(name)
    if not (settings and settings.hf_hub_id):
        raise UsageError(f"timm has no pretrained weights for {name}. Name a file of them with --weights.")
    repository, filename = settings.hf_hub_id, settings.hf_hub_filename or "model.safetensors"
    try:
        file = hub_file(repository, filename, revision)
    except (HfHubHTTPError, EntryNotFoundError, OSError) as error:
        raise ModelError(
            f"Cannot get {repository} from the Hugging Face hub. Check the network and the revision, or name a "
            "file with --weights."
        ) from error
    return file, f"{repository}@{file.parent.name}"


def _fit_dense_layer(dense: timm.models.vgg.ConvMlp, side: int) -> None:
    """timm enlarges a VGG's small map to 7 x 7, which would train 100 million weights on copies of a few values."""
    if 0 < side < dense.input_kernel_size:
        first = cast(nn.Conv2d, dense.fc1)
        dense.input_kernel_size, first.kernel_size = side, (side, side)
        first.weight = nn.Parameter(torch.empty(first.out_channels, first.in_channels, side, side))
        nn.init.kaiming_normal_(first.weight, mode="fan_out", nonlinearity="relu")


def _torchvision(name: str, weights: Path | None) -> nn.Module:
    inception = {"aux_logits": False, "init_weights": True, "transform_input": weights is not None}
    network: nn.Module = torchvision.models.get_model(
        name, **(inception if name in ("googlenet", "inception_v3") else {})
    )
    last = [path for path, layer in network.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)][-1]
    network.set_submodule(last, nn.Identity())
    if weights and (missing := network.load_state_dict(timm.models.load_state_dict(str(weights)), strict=False)[0]):
        raise ValueError(f"the file lacks {missing[0]}, so it is another network's.")
    return network


@contextmanager
def _building(name: str, size: int, weights: Path | None) -> Iterator[None]:
    try:
        yield
    except (*_MISFITS, *_BAD_FILES) as error:
        source = f" from {weights}" if weights else ""
        raise ModelError(f"Cannot build {name} for {size} px{source}: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
