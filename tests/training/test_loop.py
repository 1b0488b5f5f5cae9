import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from leafdx.errors import ModelError, UsageError
from leafdx.training import loop
from leafdx.training.checkpoint import Checkpoint
from leafdx.training.loop import Objective, fit, is_finished
from leafdx.training.run import Run
from leafdx.training.sampling import shuffled


class Line(Objective):
    """Learns y = 3x + 1 behind a frozen layer, with noise from torch's own generator."""

    def __init__(self, die_at=None, scores=(), rate=0.1):
        super().__init__()
        torch.manual_seed(0)
        self.frozen, self.line = nn.Linear(1, 1).requires_grad_(False), nn.Linear(1, 1)
        self.die_at, self.scores, self.rate, self.steps, self.slopes = die_at, list(scores), rate, [], []

    def forward(self, indices):
        self.steps.append(self.step)
        if self.step == self.die_at:
            raise OSError("The power went off.")
        x = indices[:, None] / 20 - 1
        return {"loss": (self.line(x) - 3 * x - 1 + 0.01 * torch.randn_like(x)).square().mean()}

    def optimisation(self, steps):
        optimiser = torch.optim.SGD(self.line.parameters(), self.rate, momentum=0.9)
        return optimiser, torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)

    def validate(self, device):
        self.slopes.append(self.line.weight.item())
        return {"score": self.scores.pop(0)} if self.scores else {}


def train(objective, folder, **options):
    run = Run(folder, "cpu", precision="fp32")
    return fit(objective, shuffled(40, 8), run, "line", steps=95, epoch_steps=20, **options)


def test_learns_in_exactly_the_steps_asked_for(tmp_path, capsys):
    line = Line()
    curves = train(line, tmp_path)
    assert (line.steps, len(curves["loss"])) == (list(range(95)), 5)
    assert line.line.weight.item() == pytest.approx(3, abs=0.05)
    assert "step 95 of 95" in capsys.readouterr().err


def test_a_killed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    whole, resumed = Line(), Line()
    curves = train(whole, tmp_path / "whole")
    with pytest.raises(OSError, match="power"):
        train(Line(die_at=50), tmp_path)
    assert not is_finished(Run(tmp_path), "line")
    assert train(resumed, tmp_path) == curves
    assert resumed.steps == list(range(40, 95))
    assert torch.equal(resumed.line.weight, whole.line.weight)


def test_a_finished_stage_moves_and_holds_only_what_was_trained(tmp_path):
    first, second = Line(), Line()
    curves = train(first, tmp_path / "here")
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert train(second, moved) == curves
    assert second.steps == []
    assert torch.equal(second.line.weight, first.line.weight)
    checkpoint = Checkpoint.read(moved / "line.ckpt")
    assert (set(checkpoint.weights), checkpoint.optimiser) == ({"line.weight", "line.bias"}, {})


def test_the_seed_decides(tmp_path):
    assert train(Line(), tmp_path / "a", seed=1) != train(Line(), tmp_path / "b", seed=2)


def test_keeps_the_best_epoch(tmp_path):
    line = Line(scores=[1, 5, 2, 3, 4])
    train(line, tmp_path, keep_best="score")
    assert line.line.weight.item() == line.slopes[1] != line.slopes[-1]


def test_a_diverging_run_stops_with_the_cause(tmp_path):
    with pytest.raises(UsageError, match="learning rate"):
        train(Line(rate=1e6), tmp_path)


def test_a_damaged_checkpoint_is_named(tmp_path):
    train(Line(), tmp_path)
    file = tmp_path / "line.ckpt"
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(ModelError, match=r"line\.ckpt is damaged"):
        train(Line(), tmp_path)


@pytest.mark.parametrize(
    "options", [{"accelerator": "tpu"}, {"precision": "8"}, {"accelerator": "cuda", "devices": 99}]
)
def test_hardware_that_is_not_there_is_refused(tmp_path, options):
    with pytest.raises(UsageError):
        Run(tmp_path, **options)


TWO_PROCESSES = """
import os, sys, numpy, torch
from pathlib import Path
from leafdx.photos import LabelledPhoto
from leafdx.training.loop import Objective, fit
from leafdx.training.run import Run
from leafdx.training.sampling import episodic

class Recorder(Objective):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []
    def forward(self, indices):
        self.seen.append(indices.tolist())
        return {"loss": -self.weight * indices.float().mean()}
    def optimisation(self, steps):
        optimiser = torch.optim.SGD(self.parameters(), 1.0)
        return optimiser, torch.optim.lr_scheduler.ConstantLR(optimiser, 1.0)

photos = [LabelledPhoto(Path(str(index)), str(index // 10), None, None) for index in range(50)]
run, recorder = Run(Path(sys.argv[1]), "cpu", devices=2), Recorder()
for name in ("first", "second"):
    fit(recorder, episodic(photos, 3, 1, 2), run, name, steps=5, epoch_steps=3, seed=len(name))
numpy.savez(run.folder / f"main-{run.is_main}", seen=recorder.seen, weight=recorder.weight.item())
"""


def test_two_processes_share_out_whole_episodes_and_average_their_gradients(tmp_path):
    (tmp_path / "script.py").write_text(TWO_PROCESSES)
    # The pipes close only when both processes have ended.
    ended = subprocess.run([sys.executable, tmp_path / "script.py", tmp_path], capture_output=True, timeout=600)
    assert ended.returncode == 0, ended.stderr.decode()
    first, second = (np.load(tmp_path / f"main-{is_main}.npz") for is_main in (True, False))
    episodes = np.concatenate([first["seen"], second["seen"]])
    assert len(np.unique(episodes, axis=0)) == 20
    classes = episodes.reshape(20, 3, 3) // 10
    assert (classes == classes[:, :, :1]).all()
    assert first["weight"] == second["weight"] == pytest.approx(10 * episodes.mean())
