import math

import numpy as np
import onnxruntime
import pytest
import torch
from scipy.fft import dctn
from torch.nn import functional

from leafdx.nn import MLFA, mlfa_parameter_groups

LAYOUTS = [torch.contiguous_format, torch.channels_last]


def equation_7(side):
    """The whole 2-D DCT as (h, w, i, j), straight from its definition."""
    alpha = [math.sqrt((2 if h else 1) / side) for h in range(side)]
    rows = [[alpha[h] * math.cos(math.pi * (2 * i + 1) * h / (2 * side)) for i in range(side)] for h in range(side)]
    wave = torch.tensor(rows, dtype=torch.float64)
    return wave[:, None, :, None] * wave[None, :, None, :]


def literal(block, x):
    """Section 2.2.3, one step and one patch at a time."""
    side, keep = block.patch_size, block.depthwise.shape[-1]
    _, channels, height, width = x.shape
    below, beside = math.ceil(height / side) * side, math.ceil(width / side) * side
    x = x[:, :, torch.arange(below).clamp(max=height - 1)][..., torch.arange(beside).clamp(max=width - 1)]
    places = [(c, i, j) for c in range(channels) for i in range(0, below, side) for j in range(0, beside, side)]
    patches = torch.stack([x[:, c, i : i + side, j : j + side] for c, i, j in places], 1)
    low = torch.einsum("hwij,ncij->nchw", equation_7(side), patches)[..., :keep, :keep]
    pooled = functional.conv2d(low, block.depthwise.reshape(-1, 1, keep, keep), groups=len(places)).flatten(1)
    weights = torch.sigmoid(torch.relu(pooled @ block.mlp[0].weight.T) @ block.mlp[2].weight.T)
    merged = torch.zeros_like(x)
    for number, (c, i, j) in enumerate(places):
        merged[:, c, i : i + side, j : j + side] = patches[:, number] * weights[:, number, None, None]
    return merged[..., :height, :width]


def random_case(seed):
    rng = np.random.default_rng(seed)
    channels, height, width, side = (int(rng.integers(1, top)) for top in (5, 20, 20, 9))
    return channels, (height, width), side, int(rng.integers(1, side + 1))


@pytest.mark.parametrize(("channels", "size", "side", "keep"), [(4, (48, 48), 16, 5), *map(random_case, range(12))])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_outputs_and_gradients_match_the_literal_steps(channels, size, side, keep, training, layout):
    torch.manual_seed(0)
    block = MLFA(channels, size, side, keep, reduction=2).double().train(training)
    x = torch.randn(3, channels, *size, dtype=torch.float64).to(memory_format=layout).requires_grad_()
    upstream = torch.randn_like(x)
    ours, theirs = block(x), literal(block, x)
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-5)
    wanted = [x, *block.parameters()]
    gradients = [torch.autograd.grad(output, wanted, upstream) for output in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-5)


def test_low_frequencies_are_the_corner_of_scipys_dct():
    x = torch.rand(2, 3, 32, 48, generator=torch.Generator().manual_seed(0))
    expected = dctn(x[:, :, 16:32, 32:48].numpy(), axes=(2, 3), norm="ortho")[..., :5, :5]
    np.testing.assert_allclose(MLFA(3, (32, 48)).low_frequencies(x)[:, :, 1, 2], expected, atol=1e-5)


def test_one_frequency_is_the_average_of_squeeze_and_excitation():
    x = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    lowest = MLFA(3, 32, frequencies=1).low_frequencies(x)[..., 0, 0]
    torch.testing.assert_close(lowest / math.sqrt(16 * 16), functional.avg_pool2d(x, 16))


def test_weights_ignore_frequencies_that_are_not_kept():
    torch.manual_seed(0)
    block, x = MLFA(8, 32), torch.rand(1, 8, 32, 32)
    fine, coarse = (equation_7(16)[h, 2].float().repeat(2, 2) * 10 for h in (5, 4))
    torch.testing.assert_close(block.patch_weights(x + fine), block.patch_weights(x))
    assert not torch.allclose(block.patch_weights(x + coarse), block.patch_weights(x))


def test_a_photo_does_not_depend_on_its_batch_or_its_memory_layout():
    torch.manual_seed(0)
    block, x = MLFA(4, 32), torch.randn(5, 4, 32, 32)
    torch.testing.assert_close(block(x.contiguous(memory_format=torch.channels_last))[2:3], block(x[2:3]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_output_has_the_layout_of_the_input(layout):
    assert MLFA(4, 32)(torch.randn(2, 4, 32, 32).to(memory_format=layout)).is_contiguous(memory_format=layout)


def test_it_drops_into_another_network_and_exports(tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), MLFA(8, (18, 22), patch_size=8)).eval()
    x = torch.rand(3, 3, 20, 24)
    torch.onnx.export(network, (x[:2],), tmp_path / "n.onnx", input_names=["x"], dynamic_shapes=[{0: "n"}])
    (answer,) = onnxruntime.InferenceSession(tmp_path / "n.onnx").run(None, {"x": x.numpy()})
    np.testing.assert_allclose(answer, network(x).detach(), atol=1e-5)


def test_each_parameter_is_in_one_group_and_only_first_dense_layers_are_slowed():
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 1), MLFA(8, 32, 8), torch.nn.Sequential(MLFA(8, 32, 32)))
    groups = torch.optim.AdamW(mlfa_parameter_groups(network, 0.008)).param_groups
    names = {parameter: name for name, parameter in network.named_parameters()}
    rates = {names[parameter]: group["lr"] for group in groups for parameter in group["params"]}
    assert rates == dict.fromkeys(names.values(), 0.008) | {"1.mlp.0.weight": 0.001}


def test_a_wrong_shape_names_both():
    with pytest.raises(ValueError, match=r"\(n, 4, 32, 32\), not \(1, 4, 16, 32\)"):
        MLFA(4, 32)(torch.zeros(1, 4, 16, 32))


@pytest.mark.parametrize("wrong", [{"frequencies": 0}, {"frequencies": 17}, {"patch_size": 0}, {"reduction": 0}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(ValueError, match="1"):
        MLFA(4, 32, **wrong)
