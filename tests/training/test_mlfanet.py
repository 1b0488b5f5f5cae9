import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

import leafdx
from leafdx.cli.app import main
from leafdx.errors import DataError, UsageError
from leafdx.photos import LabelledPhoto, load_dataset, read_photo
from leafdx.training import mlfanet_figures
from leafdx.training.bank import as_rgb
from leafdx.training.mlfanet import MLFANetRecipe, nine_tomato_classes
from leafdx.training.run import Run
from leafdx.training.supervised import Schedule, fit_classifier, trained_classifier

SCHEDULE = Schedule(size=32, epochs=5, epoch_steps=12, batch=16)


@pytest.fixture(scope="module")
def trained(leaf_data, tmp_path_factory):
    """The command's model file, and the torch network in its checkpoints."""
    file = tmp_path_factory.mktemp("mlfanet") / "m.leafdx"
    options = ["--size", "32", "--epochs", "5", "--epoch-steps", "12", "--batch", "16", "--accelerator", "cpu"]
    assert main(["train", "mlfanet", str(leaf_data), "--output", str(file), *options]) == 0
    run = Run(file.with_name("m.leafdx.checkpoints"))
    return file, trained_classifier(MLFANetRecipe(), load_dataset(leaf_data).for_fitting(), SCHEDULE, run)


def test_the_model_has_learnt_and_gives_torchs_answers(trained, leaf_data):
    model, classifier = leafdx.load(trained[0]), trained[1]
    photos = [photo for photo in load_dataset(leaf_data).for_scoring() if photo.label != "not_a_leaf"]
    rgb = as_rgb(torch.from_numpy(np.stack([read_photo(photo.file, 32).pixels for photo in photos])))
    with torch.no_grad():
        embeddings, answers = classifier.backbone(rgb)[0], [classifier.labels[i] for i in classifier(rgb).argmax(1)]
    files = [photo.file for photo in photos]
    np.testing.assert_allclose(model.embed(files), embeddings, atol=1e-3)
    assert [diagnosis.candidates[0].label for diagnosis in model.diagnose_many(files)] == answers
    assert np.mean([answer == photo.label for answer, photo in zip(answers, photos, strict=True)]) > 0.8


def test_non_leaves_train_the_gate_and_are_no_class(trained, leaf):
    model = leafdx.load(trained[0])
    assert "not_a_leaf" not in (*model.labels, *model.card.encoder_labels)
    assert model.diagnose(leaf("not_a_leaf", 500)).status == "not_a_leaf"


def test_it_is_taught_and_used_without_torch(trained, rice_data):
    code = (
        "import sys; sys.modules['torch'] = None; import leafdx;"
        "print(leafdx.load(sys.argv[1]).teach(sys.argv[2]).diagnose(sys.argv[3]).candidates[0].label)"
    )
    arguments = [trained[0], rice_data, rice_data / "Rice___Blast" / "0.png"]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).strip() == "Rice___Blast"


def test_the_card_has_the_curves_and_the_best_epoch(trained):
    card = leafdx.load(trained[0]).card
    assert len(card.extras["curves"]["loss"]) == 5
    assert card.figures["validation accuracy"] == pytest.approx(max(card.extras["curves"]["val_accuracy"]), abs=0.1)


def test_the_rate_decays_exponentially(leaf_data, tmp_path):
    rates = []
    with register_optimizer_step_pre_hook(lambda optimiser, *_: rates.append(optimiser.param_groups[0]["lr"])):
        schedule = replace(SCHEDULE, epochs=2, epoch_steps=2, learning_rate=0.01, decay=1 / 16, augment=False)
        fit_classifier(MLFANetRecipe("se"), load_dataset(leaf_data).for_fitting(), schedule, Run(tmp_path))
    assert rates == pytest.approx([0.01, 0.005, 0.0025, 0.00125])


def test_training_leaves_most_of_mlfas_hidden_units_firing(leaf_data, tmp_path):
    recipe = MLFANetRecipe(frequencies=1, patch_size=4)  # 2,048 inputs at 64 px: more than at 224 px by default.
    photos, schedule = load_dataset(leaf_data).for_fitting(), replace(SCHEDULE, size=64, epochs=1, epoch_steps=30)
    classifier, hidden = fit_classifier(recipe, photos, schedule, Run(tmp_path)), []
    classifier.backbone.network.attention.mlp[1].register_forward_hook(lambda *call: hidden.append(call[2]))
    classifier(as_rgb(torch.from_numpy(np.stack([read_photo(photo.file, 64).pixels for photo in photos]))))
    assert (hidden[0] > 0).any(0).float().mean() > 0.75


def test_the_weights_figure_shows_what_mlfa_multiplies_by(trained, leaf):
    backbone, pixels = trained[1].backbone, np.asarray(leaf("Tomato___Early_blight", 0, 32))
    with torch.no_grad():
        stem = backbone.network.stem(backbone.normalise(as_rgb(torch.tensor(pixels[None]))))
        ratios = backbone.network.attention(stem + 1e-9) / (stem + 1e-9)
    shown = mlfanet_figures.patch_weights(backbone, pixels).axes[1].images[0].get_array()
    assert shown.item() == pytest.approx(ratios.mean().item(), abs=1e-4)


def test_equal_weights_get_one_colour_in_both_panels():
    backbone = MLFANetRecipe().build(32)
    torch.nn.init.zeros_(backbone.network.attention.depthwise)
    figure = mlfanet_figures.patch_weights(backbone, np.zeros((32, 32, 3), np.uint8))
    clean, noisy = (figure.axes[panel].images[0].to_rgba(0.5) for panel in (1, 3))
    assert clean == noisy


def test_the_nine_tomato_classes(tmp_path):
    labels = [
        *(f"Tomato___{letter}" for letter in "abcdefghi"),
        "Tomato___Spider_mites Two-spotted",
        "Potato___healthy",
    ]
    photos = [LabelledPhoto(tmp_path, label) for label in labels]
    assert nine_tomato_classes(photos) == photos[:9]
    with pytest.raises(DataError, match="have 8"):
        nine_tomato_classes(photos[1:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "8"], "from 32 to 1024"),
        (["--frequencies", "17"], "1 to 16 frequencies"),
        (["--patch-size", "1"], "from 4 to 112"),
        (["--learning-rate", "nan"], "learning rate"),
        (["--validation", "1"], "below 1"),
        (["--classes", "Maize*"], "matches no label"),
        (["--classes", "Bean*rust"], "at least two classes"),
        (["--classes", "nine-tomato"], "nine tomato classes"),
    ],
)
def test_wrong_calls_are_refused_before_training(leaf_data, tmp_path, capsys, options, cause):
    assert main(["train", "mlfanet", str(leaf_data), "--output", str(tmp_path / "m.leafdx"), *options]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_class_with_no_readable_photo_is_named(leaf_data, tmp_path):
    shutil.copytree(leaf_data / "train" / "Bean___Rust", tmp_path / "data" / "Bean___Rust")
    (tmp_path / "data" / "Bean___healthy").mkdir()
    (tmp_path / "data" / "Bean___healthy" / "cut.jpg").write_bytes(b"\xff\xd8")
    with pytest.raises(DataError, match="Bean___healthy"):
        fit_classifier(MLFANetRecipe(), load_dataset(tmp_path / "data").photos, SCHEDULE, Run(tmp_path))


def test_a_network_without_mlfa_has_no_weights_figure():
    with pytest.raises(UsageError, match="no MLFA"):
        mlfanet_figures.patch_weights(MLFANetRecipe("plain").build(32), np.zeros((32, 32, 3), np.uint8))
