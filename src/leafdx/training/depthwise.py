"""Depthwise convolutions whose gradients a CPU takes quickly.

In bf16 they take over ten times as long as in fp32, and torch has no quick way for kernels wider than three.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


@contextmanager
def quick_depthwise(network: nn.Module) -> Iterator[None]:
    """Keep the depthwise convolutions of `network` out of the CPU's autocast. Other devices are not affected."""
    layers = [each for each in network.modules() if isinstance(each, nn.Conv2d) and each.groups == each.in_channels > 1]
    for layer in layers:
        vars(layer)["forward"] = partial(_in_fp32, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _in_fp32(layer: nn.Conv2d, x: Tensor) -> Tensor:
    if not x.is_cpu:
        return type(layer).forward(layer, x)
    with torch.autocast("cpu", enabled=False):
        if _is_wide_and_plain(layer):
            return _WideKernel.apply(x.float(), layer.weight, layer.padding).to(x.dtype)  # type: ignore[no-any-return]
        return type(layer).forward(layer, x.float()).to(x.dtype)


def _is_wide_and_plain(layer: nn.Conv2d) -> bool:
    return (
        type(layer) is nn.Conv2d
        and min(layer.kernel_size) > 3
        and layer.stride == layer.dilation == (1, 1)
        and (layer.out_channels, layer.bias, layer.padding_mode) == (layer.in_channels, None, "zeros")
        and not isinstance(layer.padding, str)
        and max(layer.padding) < min(layer.kernel_size)
    )


class _WideKernel(torch.autograd.Function):
    """The kernel's gradient is each photo's map convolved with its own gradient, which is a quick forward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernels: Tensor, padding: tuple[int, int]) -> Tensor:
        ctx.save_for_backward(x, kernels)
        ctx.convolve = partial(functional.conv2d, padding=padding, groups=len(kernels))
        ctx.padding = padding
        return ctx.convolve(x, kernels)  # type: ignore[no-any-return]

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        x, kernels = ctx.saved_tensors
        rest = [side - 1 - padded for side, padded in zip(kernels.shape[2:], ctx.padding, strict=True)]
        with torch.autocast("cpu", enabled=False):
            of_x = ctx.convolve(upstream, kernels.flip(2, 3), padding=rest)
            each = [ctx.convolve(x[row, None], upstream[row, :, None]) for row in range(len(x))]
        return of_x, torch.cat(each).sum(dim=0)[:, None], None
