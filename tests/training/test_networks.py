import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file

from leafdx.errors import ModelError, UsageError
from leafdx.training.networks import PAPER_NETWORKS, Backbone, build, resolve

# With ImageNet's 1,000 classes, as each network's authors or torchvision publish them.
MILLIONS_OF_PARAMETERS = {
    **{"ResNet-18": 11.7, "ResNet-34": 21.8, "ResNet-50": 25.6, "ResNet-101": 44.5, "ResNet-152": 60.2},
    **{"VGG-11": 132.9, "VGG-13": 133.1, "VGG-16": 138.4, "VGG-19": 143.7},
    **{"DenseNet-121": 8.0, "EfficientNet-b3": 12.2, "ShuffleNet-v2": 2.3, "MobileNet-v3": 5.5},
}


@pytest.mark.parametrize("name", PAPER_NETWORKS)
def test_the_papers_names_are_the_published_networks(name):
    library, _, own = resolve(name).rpartition("/")
    with torch.device("meta"):
        network = torchvision.models.get_model(own) if library else timm.create_model(own)
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 1) == MILLIONS_OF_PARAMETERS[name]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("resnet-50", "resnet50"),
        ("vgg11", "vgg11"),
        ("resnet18.a1_in1k", "resnet18.a1_in1k"),
        ("torchvision/resnet18", "torchvision/resnet18"),
        ("squeezenet1_1", "torchvision/squeezenet1_1"),
    ],
)
def test_spellings(given, meant):
    assert resolve(given) == meant


@pytest.mark.parametrize(
    ("given", "advice"), [("resnt50", "ResNet-50"), ("efficientnet-b0", "efficientnet_b0"), ("", "timm's")]
)
def test_an_unknown_name_suggests_near_ones(given, advice):
    with pytest.raises(UsageError, match=advice):
        resolve(given)


@pytest.mark.parametrize(
    ("name", "width", "has_patches"),
    [("test_resnet", 96, True), ("test_vit", 64, False), ("squeezenet1_1", 512, False), ("googlenet", 1024, False)],
)
def test_any_network_becomes_an_embedding_in_training_too(name, width, has_patches):
    answers = build(name, 64).train()(torch.rand(2, 3, 64, 64))
    assert answers[0].shape == (2, width)
    assert len(answers) == 1 + has_patches
    if has_patches:
        torch.testing.assert_close(answers[1].mean((1, 2)), answers[0])


@pytest.mark.parametrize(("size", "side"), [(32, 1), (95, 2)])
def test_a_small_vggs_first_dense_layer_has_one_weight_for_each_value_of_its_map(size, side):
    network = build("VGG-11", size).network
    maps, dense = network.forward_features(torch.rand(2, 3, size, size)), network.pre_logits
    assert maps.shape[1:] == dense.fc1.weight.shape[1:] == (512, side, side)
    hidden = torch.relu(maps.flatten(1) @ dense.fc1.weight.flatten(1).T + dense.fc1.bias)
    expected = torch.relu(hidden @ dense.fc2.weight.flatten(1).T + dense.fc2.bias)
    torch.testing.assert_close(network.forward_head(maps), expected)


def test_timms_weights_give_timms_embedding(tmp_path):
    original, rgb = timm.create_model("test_resnet").eval(), torch.rand(2, 3, 64, 64)
    save_file(original.state_dict(), tmp_path / "w.safetensors")
    normalise = torchvision.transforms.Normalize(original.pretrained_cfg["mean"], original.pretrained_cfg["std"])
    expected = original.forward_head(original.forward_features(normalise(rgb)), pre_logits=True)
    torch.testing.assert_close(build("test_resnet", 64, tmp_path / "w.safetensors")(rgb)[0], expected)


def test_torchvisions_weights_are_loaded_and_anothers_refused(tmp_path):
    original = torchvision.models.shufflenet_v2_x0_5()
    torch.save(original.state_dict(), tmp_path / "w.pth")
    assert torch.equal(
        build("shufflenet_v2_x0_5", 32, tmp_path / "w.pth").network.conv5[0].weight, original.conv5[0].weight
    )
    for other in ("squeezenet1_1", "test_resnet"):
        with pytest.raises(ModelError, match=r"w\.pth"):
            build(other, 64, tmp_path / "w.pth")


@pytest.mark.parametrize("suffix", ["pth", "safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_file_that_holds_no_weights_is_named(tmp_path, suffix, content):
    (tmp_path / f"w.{suffix}").write_bytes(content)
    with pytest.raises(ModelError, match=suffix):
        build("test_resnet", 64, tmp_path / f"w.{suffix}")


def test_a_wrong_size_or_output_is_refused():
    with pytest.raises(UsageError, match="does not take photos of 48 px"):
        Backbone(torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, 4)), 48)
    with pytest.raises(UsageError, match="one embedding"):
        Backbone(torch.nn.Conv2d(3, 4, 3), 32)
