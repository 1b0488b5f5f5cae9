"""The one training loop, on Lightning: seeded, resumable, in mixed precision, on any number of devices."""

import logging
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from filelock import FileLock
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from leafdx.errors import UsageError
from leafdx.training.checkpoint import Checkpoint, Curves, trained_weights
from leafdx.training.depthwise import quick_depthwise
from leafdx.training.progress import StepProgress
from leafdx.training.quiet import quiet
from leafdx.training.run import Run
from leafdx.training.sampling import Sampler

SECONDS_BETWEEN_CHECKPOINTS = 30.0


class Objective(nn.Module):
    """What a family trains. It holds its networks as submodules, and its `PhotoBank` as a plain attribute."""

    step: int  # how many steps came before this one, also before a kill. The loop sets it.

    def forward(self, indices: Tensor) -> dict[str, Tensor]:
        """Scalars for one batch of photo indices, under autocast. "loss" is minimised; all become curves."""
        raise NotImplementedError

    def optimisation(self, steps: int) -> tuple[Optimizer, LRScheduler]:
        """The optimiser, and a schedule that is advanced after each of the `steps`."""
        raise NotImplementedError

    def validate(self, device: torch.device) -> dict[str, float]:
        """Figures on held-out photos after each epoch, in eval mode and under autocast. They become curves too."""
        return {}

    def prepare(self, device: torch.device) -> None:
        """Work before the first step whose result, kept in buffers, belongs in the checkpoint."""

    def conclude(self, device: torch.device) -> None:
        """The same, after the last step."""


def fit(
    objective: Objective,
    sampler: Sampler,
    run: Run,
    name: str,
    *,
    steps: int,
    epoch_steps: int = 100,
    seed: int = 0,
    keep_best: str | None = None,
    clip: float | None = None,
) -> Curves:
    """Train `objective` in place, leave it on the CPU in eval mode, and return each figure's value in each epoch.

    The stage is saved in the run's folder under `name` (see `stage_name`). A killed stage goes on from its last
    saved epoch, and a finished one is only loaded, on any machine. Every process takes `steps` steps, each on batches
    of its own. `keep_best` names a curve: the weights of the epoch where it is highest are kept, and not the last.
    `clip` limits the norm of the gradient.
    """
    file = checkpoint_file(run, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    # Separate commands that need the same stage train it once. The processes of one command train it together.
    with FileLock(file.with_suffix(".lock")) if run.processes == 1 else nullcontext():
        checkpoint = Checkpoint.read(file)
        if not checkpoint.finished:
            objective.load_state_dict(checkpoint.weights, strict=False)
            batches = _Batches(sampler, steps, epoch_steps, seed)
            stage = _Stage(objective.train(), batches, checkpoint, file, keep_best)
            progress = StepProgress(name.rsplit("-", 1)[0], steps, checkpoint.epochs * epoch_steps)
            with quiet(("lightning.pytorch", "lightning.fabric"), logging.WARNING), warnings.catch_warnings():
                # Its advice is about data loaders, which this loop does not use.
                warnings.filterwarnings("ignore", module="lightning")
                trainer = _trainer(run, batches.epochs - checkpoint.epochs, clip, progress)
                with quick_depthwise(objective):
                    trainer.fit(stage, batches)
            trainer.strategy.barrier()
            checkpoint = Checkpoint.read(file)
    objective.cpu().eval().zero_grad()
    objective.load_state_dict(checkpoint.weights, strict=False)
    return checkpoint.curves


def checkpoint_file(run: Run, name: str) -> Path:
    return run.folder / f"{name}.ckpt"


def is_finished(run: Run, name: str) -> bool:
    """Whether `fit` would only load this stage, so that its photos need not be decoded."""
    return Checkpoint.read(checkpoint_file(run, name)).finished


class _Batches:
    """One process's share of an epoch. It depends on the seed and the epoch alone, so a resumed run repeats it."""

    def __init__(self, sampler: Sampler, steps: int, epoch_steps: int, seed: int) -> None:
        if min(steps, epoch_steps) < 1 or seed < 0:
            raise UsageError("Training needs at least one step, and a seed that is not negative.")
        self.sampler, self.steps, self.epoch_steps, self.seed = sampler, steps, epoch_steps, seed
        self.epochs = math.ceil(steps / epoch_steps)
        self.stage: _Stage

    def __iter__(self) -> Iterator[Tensor]:
        epoch, rank, processes = self.stage.checkpoint.epochs, self.stage.global_rank, self.stage.trainer.world_size
        steps = min(self.epoch_steps, self.steps - epoch * self.epoch_steps)
        rng = np.random.default_rng([self.seed, epoch])
        table = self.sampler(rng, steps * processes)[rank::processes]
        torch.manual_seed(int(rng.integers(2**62)) + rank)
        yield from torch.tensor(table, device=self.stage.device)


class _Stage(lightning.LightningModule):
    def __init__(
        self, objective: Objective, batches: _Batches, checkpoint: Checkpoint, file: Path, keep_best: str | None
    ) -> None:
        super().__init__()
        self.objective, self.batches, self.checkpoint = objective, batches, checkpoint
        self.file, self.keep_best = file, keep_best
        self.figures: list[dict[str, Tensor]] = []
        self.saved_at = time.monotonic()
        batches.stage = self

    def configure_optimizers(self) -> Any:
        self.optimiser, self.scheduler = self.objective.optimisation(self.batches.steps)
        if self.checkpoint.optimiser:
            self.optimiser.load_state_dict(self.checkpoint.optimiser)
            self.scheduler.load_state_dict(self.checkpoint.scheduler)
        return {"optimizer": self.optimiser, "lr_scheduler": {"scheduler": self.scheduler, "interval": "step"}}

    def on_train_start(self) -> None:
        if not self.checkpoint.epochs:
            self.objective.prepare(self.device)

    def training_step(self, indices: Tensor) -> Tensor:
        self.objective.step = self.checkpoint.epochs * self.batches.epoch_steps + len(self.figures)
        figures: dict[str, Tensor] = self.objective(indices)
        # Reading a value would make the host wait for the GPU, so they are read once an epoch.
        self.figures.append({name: value.detach() for name, value in figures.items()})
        return figures["loss"]

    def on_train_epoch_end(self) -> None:
        checkpoint = self.checkpoint
        for name, value in (self._mean_figures() | self._validate()).items():
            checkpoint.curves.setdefault(name, []).append(value)
        if not math.isfinite(checkpoint.curves["loss"][-1]):
            raise UsageError("The loss is no longer a number. Lower the learning rate, or use --precision fp32.")
        if self.keep_best and checkpoint.curves[self.keep_best][-1] >= max(checkpoint.curves[self.keep_best]):
            checkpoint.best = trained_weights(self.objective)
        if not self.trainer.is_global_zero:
            return
        if checkpoint.epochs == self.batches.epochs:
            self.objective.eval().conclude(self.device)
            weights = checkpoint.best or trained_weights(self.objective)
            Checkpoint(weights, checkpoint.curves, finished=True).write(self.file)
        elif time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
            checkpoint.weights = trained_weights(self.objective)
            checkpoint.optimiser, checkpoint.scheduler = self.optimiser.state_dict(), self.scheduler.state_dict()
            checkpoint.write(self.file)
            self.saved_at = time.monotonic()

    def _mean_figures(self) -> dict[str, float]:
        steps, self.figures = self.figures, []
        means = {name: torch.stack([step[name] for step in steps]).float().mean() for name in steps[0]}
        return {name: float(self.trainer.strategy.reduce(mean)) for name, mean in means.items()}

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        self.objective.eval()
        with self.trainer.precision_plugin.forward_context():
            figures = self.objective.validate(self.device)
        self.objective.train()
        return {name: float(value) for name, value in figures.items()}


def _trainer(run: Run, epochs: int, clip: float | None, progress: StepProgress) -> lightning.Trainer:
    alone = run.processes == 1
    return lightning.Trainer(
        accelerator=run.device.type,
        devices=run.devices,
        num_nodes=run.nodes,
        strategy="auto" if alone else "ddp",
        # Looking for a cluster starts MPI wherever mpi4py is installed, which a lone process may not survive.
        plugins=[LightningEnvironment()] if run.nodes == 1 else None,
        precision=run.lightning_precision,  # type: ignore[arg-type]
        max_epochs=epochs,
        gradient_clip_val=clip,
        callbacks=[progress] if run.progress else [],
        use_distributed_sampler=False,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
