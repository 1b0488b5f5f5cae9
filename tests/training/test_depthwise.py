import pytest
import torch
from torch import nn

from leafdx.training.depthwise import quick_depthwise


@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": 5, "padding": 2},
        {"kernel_size": (7, 4), "padding": (1, 3)},
        {"kernel_size": 5, "padding": 0},
        {"kernel_size": 5, "padding": 6},
        {"kernel_size": 5, "padding": "same"},
        {"kernel_size": 5, "padding": 2, "stride": 2},
        {"kernel_size": 5, "padding": 2, "bias": True},
        {"kernel_size": 3, "padding": 1},
    ],
    ids=str,
)
def test_values_and_gradients_are_those_of_torch_in_fp32(options):
    torch.manual_seed(0)
    layer = nn.Conv2d(6, 6, groups=6, **{"bias": False} | options)
    x = torch.randn(3, 6, 9, 11, requires_grad=True)

    def everything():
        y = layer(x)
        return y, *torch.autograd.grad(y.sin().sum(), [x, layer.weight])

    expected = everything()
    with quick_depthwise(layer), torch.autocast("cpu"):
        torch.testing.assert_close(everything(), expected, atol=1e-4, rtol=1e-4)
