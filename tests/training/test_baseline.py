import numpy as np
import pytest
import timm
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import save_file
from torch import nn

import leafdx
from leafdx.cli.app import main
from leafdx.errors import ModelError
from leafdx.photos import load_dataset
from leafdx.training import baseline
from leafdx.training.bank import as_rgb
from leafdx.training.networks import Backbone, build
from leafdx.training.run import Run
from leafdx.training.supervised import Schedule

PIXELS = np.random.default_rng(0).integers(0, 256, (32, 32, 3), dtype=np.uint8)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub, with one file at the commit `abc123`."""
    file = tmp_path / "snapshots" / "abc123" / "model.safetensors"
    file.parent.mkdir(parents=True)
    torch.manual_seed(5)
    save_file(timm.create_model("test_resnet").state_dict(), file)

    def download(repository, filename, revision, token, force_download):
        if repository != "timm/test_resnet.r160_in1k" or revision not in (None, "abc123"):
            raise LocalEntryNotFoundError("offline")
        return str(file)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return file


def train(data, folder, *options):
    small = ["--size", "32", "--epochs", "1", "--epoch-steps", "2"]
    return main(["train", "baseline", str(data), "--output", str(folder / "m.leafdx"), *small, *options])


def embedding(backbone):
    with torch.no_grad():
        return backbone(as_rgb(torch.from_numpy(PIXELS[None])))[0].numpy()


def test_frozen_keeps_the_pretrained_embedding_and_names_its_commit(leaf_data, tmp_path, hub):
    assert train(leaf_data, tmp_path, "--network", "test_resnet", "--mode", "frozen", "--classes", "Tomato*") == 0
    model, expected = leafdx.load(tmp_path / "m.leafdx"), embedding(build("test_resnet", 32, hub))
    np.testing.assert_allclose(model.embed([PIXELS]), expected, atol=1e-4)
    assert model.card.recipe["weights"] == "timm/test_resnet.r160_in1k@abc123"
    assert model.card.encoder_labels == ()
    assert list(model.crops) == ["Tomato"]


def test_finetuning_starts_from_the_file_and_moves_every_layer(leaf_data, tmp_path, hub):
    assert train(leaf_data, tmp_path, "--network", "test_resnet", "--mode", "finetune", "--weights", str(hub)) == 0
    (checkpoint,) = tmp_path.glob("m.leafdx.checkpoints/*.ckpt")
    tuned = torch.load(checkpoint)["weights"]["classifier.backbone.network.conv1.0.weight"]
    assert 0 < (tuned - build("test_resnet", 32, hub).network.conv1[0].weight).abs().max() < 1e-3


def test_the_users_own_module_is_trained_and_exported(leaf_data, tmp_path):
    torch.manual_seed(0)
    backbone = Backbone(nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), 32)
    before, photos = embedding(backbone), load_dataset(leaf_data).for_fitting()
    model = baseline.train_backbone(backbone, photos, Run(tmp_path), Schedule(epochs=1, epoch_steps=3, validation=0))
    np.testing.assert_allclose(model.embed([PIXELS]), embedding(backbone), atol=1e-5)
    assert not np.allclose(before, embedding(backbone))


def test_a_module_that_cannot_be_exported_is_refused_before_training(leaf_data, tmp_path):
    class Branching(nn.Module):
        def forward(self, x):
            return x.mean((2, 3)) if x.sum() > 0 else x.amax((2, 3))

    with pytest.raises(ModelError, match="cannot be exported"):
        baseline.train_backbone(Backbone(Branching(), 32), load_dataset(leaf_data).for_fitting(), Run(tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--network", "resnet5O"], "Did you mean"),
        (["--network", "inception_v3"], "does not take photos of 32 px"),
        (["--network", "ShuffleNet-v2", "--mode", "frozen"], "--weights"),
        (["--network", "test_resnet", "--mode", "frozen", "--revision", "other"], "Cannot get timm/test_resnet"),
        (["--network", "test_resnet", "--mode", "frozen", "--weights", "absent.pth"], "absent.pth"),
        (["--network", "test_resnet.absent", "--mode", "frozen"], "absent"),
        (["--network", "test_resnet", "--revision", "abc123"], "--mode finetune"),
    ],
)
def test_wrong_calls_are_refused_before_training(leaf_data, tmp_path, capsys, hub, options, cause):
    assert train(leaf_data, tmp_path, *options) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("m.leafdx*"))
