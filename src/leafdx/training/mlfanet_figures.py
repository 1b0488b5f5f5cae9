"""The figures of Li et al. 2023 that show one leaf. Each takes its pixels as uint8 (side, side, 3)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.fft import dctn, fft2

from leafdx.errors import UsageError
from leafdx.evaluation.corruption import kind_name
from leafdx.evaluation.degraded import Pixels
from leafdx.evaluation.imagenet_c import KINDS, corrupt
from leafdx.evaluation.reconstruction import reconstruct
from leafdx.nn import MLFA
from leafdx.photos import read_photo
from leafdx.training.bank import as_rgb
from leafdx.training.networks import Backbone


def reconstructions(leaf: Pixels, cutoffs: Sequence[int] = (56, 28, 14, 7)) -> Figure:
    """Figure 2: the leaf from its lowest K x K frequencies, and from the rest."""
    figure, axes = panels(2, 1 + len(cutoffs))
    show(axes[0, 0], "original", leaf)
    for row, band in zip(axes, ("low", "high"), strict=True):
        for panel, cutoff in zip(row[1:], cutoffs, strict=True):
            show(panel, f"{band}, K = {cutoff}", reconstruct(leaf, band, cutoff))
    return figure


def corruptions(leaf: Pixels, severity: int = 3, seed: int = 0) -> Figure:
    """Figure 3: the 15 ImageNet-C kinds."""
    figure, axes = panels(3, 5)
    for panel, kind in zip(axes.flat, KINDS, strict=True):
        show(panel, kind_name(kind), corrupt(leaf, kind, severity, [seed]))
    return figure


def spectra(leaf: Pixels) -> Figure:
    """Figure 5: the magnitudes of the DFT and of the DCT, on one logarithmic scale."""
    figure, (axes,) = panels(1, 3, side=2.6)
    show(axes[0], "leaf", leaf)
    grey = leaf.mean(axis=2)
    for panel, name, transform in zip(axes[1:], ("DFT", "DCT"), (fft2, dctn), strict=True):
        image = show(panel, name, np.log10(1 + np.abs(transform(grey, norm="ortho"))), cmap="magma", vmin=0, vmax=3)
    figure.colorbar(image, ax=axes, label="log10 (1 + magnitude)", shrink=0.85, extend="max")
    return figure


def patch_weights(backbone: Backbone, leaf: Pixels, severity: int = 3, seed: int = 0) -> Figure:
    """The mean weight that MLFA gives each patch, on the leaf and on the leaf under Gaussian noise."""
    leaves = {"clean": leaf, "noisy": corrupt(leaf, "gaussian_noise", severity, [seed])}
    weights = _weights(backbone, np.stack([read_photo(one, backbone.size).pixels for one in leaves.values()]))
    figure, (axes,) = panels(1, 4, side=2.2)
    scale = Normalize(weights.min(), weights.max())  # Shared, because the colour bar widens it if all are equal.
    for number, (name, one) in enumerate(leaves.items()):
        show(axes[2 * number], name, one)
        image = show(axes[2 * number + 1], f"weights, {name}", weights[number], norm=scale)
    figure.colorbar(image, ax=axes, label="mean weight", shrink=0.8)
    return figure


@torch.no_grad()
def _weights(backbone: Backbone, pixels: Pixels) -> Any:
    """The first MLFA's weights, averaged over the channels: (n, rows, columns)."""
    block = next((layer for layer in backbone.modules() if isinstance(layer, MLFA)), None)
    if block is None:
        raise UsageError("This network has no MLFA block.")
    inputs = []
    with block.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        backbone.eval()(as_rgb(torch.from_numpy(pixels).to(block.basis.device)))
    return block.patch_weights(inputs[0]).mean(1).cpu().numpy()


def panels(rows: int, columns: int, side: float = 1.6) -> tuple[Figure, Any]:
    figure = Figure((columns * side, rows * (side + 0.25)), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set_axis_off()
    return figure, axes


def show(panel: Axes, title: str, image: Any, **style: Any) -> Any:
    panel.set_title(title, fontsize=10)
    return panel.imshow(image, **style)
