import gc

import pytest
import torch
from torch import nn

from leafdx.nn import IMAGENET_CHANNELS, ChannelNorm, FrequencySelector, ResNet12, channel_range


def test_the_ranges_of_table_4_and_the_list_of_table_2():
    for among, each in (("all", 64), ("upper", 36), ("strict-upper", 28)):
        assert channel_range(among) == tuple(plane + at for plane in (0, 64, 128) for at in range(each))
    assert channel_range("luma") == tuple(range(64))
    assert [sum(channel // 64 == plane for channel in IMAGENET_CHANNELS) for plane in range(3)] == [14, 5, 5]


def test_the_norm_standardises_each_channel_and_survives_an_empty_one():
    torch.manual_seed(0)
    maps = torch.randn(10, 3, 4, 4) * torch.tensor([5, 0.01, 0])[:, None, None] + torch.tensor([3, 0, 0])[:, None, None]
    found = ChannelNorm(3).fit(maps.split(4))(maps)
    torch.testing.assert_close(found.mean((0, 2, 3)), torch.zeros(3))
    torch.testing.assert_close(found.std((0, 2, 3), correction=0), torch.tensor([1.0, 1, 0]))


@pytest.mark.parametrize("attention", ["se", "cbam"])
def test_training_finds_the_channels_that_hold_the_class(attention):
    torch.manual_seed(0)
    classes = torch.arange(512) % 2
    cubes = torch.randn(512, 48, 2, 2)
    cubes[:, [3, 20, 47]] += classes[:, None, None, None]
    selector = FrequencySelector(4, attention)
    selector.norm.fit([cubes])
    network = nn.Sequential(selector, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 2))
    optimiser = torch.optim.SGD(network.parameters(), 0.2)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(cubes), classes).backward()
        optimiser.step()
    assert selector.select([cubes], top=3) == (3, 20, 47)
    assert selector.select([cubes], top=2, among="upper") == (3, 20)
    with pytest.raises(ValueError, match="top 31 of 30"):
        selector.select([cubes], top=31, among="upper")


def test_the_users_own_attention_decides():
    selector = FrequencySelector(4, nn.AdaptiveMaxPool2d(1))
    assert selector.select([torch.arange(48.0).reshape(1, 48, 1, 1)], top=2) == (46, 47)


def test_resnet12_has_three_convolutions_and_a_shortcut_in_each_block():
    widths = ((3, 64), (64, 128), (128, 256), (256, 512))
    expected = sum(9 * (before + 2 * after) * after + before * after + 4 * 2 * after for before, after in widths)
    assert sum(tensor.numel() for tensor in ResNet12().parameters()) == expected
    assert ResNet12(24, (4, 8, 16, 32))(torch.rand(2, 24, 16, 40)).shape == (2, 32)
    with pytest.raises(ValueError, match=r"\(n, 24, h, w\).*\(2, 3, 16, 16\)"):
        ResNet12(24, (4, 8, 16, 32))(torch.rand(2, 3, 16, 16))


def test_fitting_the_norm_keeps_nothing_for_each_batch():
    def live_tensors():
        return sum(type(each) is torch.Tensor for each in gc.get_objects())

    counts = []

    def batches():
        for number in range(50):
            if number in (5, 49):
                counts.append(live_tensors())
            yield torch.rand(2, 3, 4, 4)

    ChannelNorm(3).fit(batches())
    assert counts[1] <= counts[0]
