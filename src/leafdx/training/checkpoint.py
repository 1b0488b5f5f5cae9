"""What a stage of training leaves on disk: enough to go on after a kill, and at the end just its result."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from leafdx.errors import ModelError
from leafdx.files import atomic_write

Curves = dict[str, list[float]]
Weights = dict[str, Tensor]


@dataclass
class Checkpoint:
    """`curves` has one value for each finished epoch. `optimiser`, `scheduler` and `best` are emptied at the end."""

    weights: Weights = field(default_factory=dict)
    curves: Curves = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    optimiser: dict[str, Any] = field(default_factory=dict)
    scheduler: dict[str, Any] = field(default_factory=dict)
    finished: bool = False

    @classmethod
    def read(cls, file: Path) -> Checkpoint:
        """The checkpoint in `file`, or an empty one if there is none yet."""
        if not file.exists():
            return cls()
        try:
            return cls(**torch.load(file, map_location="cpu", weights_only=True))
        except (RuntimeError, EOFError, OSError, KeyError, TypeError, pickle.UnpicklingError) as error:
            raise ModelError(f"The checkpoint {file} is damaged. Delete it to train that stage again.") from error

    def write(self, file: Path) -> None:
        with atomic_write(file) as stream:
            torch.save(vars(self), stream)

    @property
    def epochs(self) -> int:
        return len(self.curves.get("loss", ()))


def trained_weights(module: nn.Module) -> Weights:
    """A CPU copy of the state of `module`, without its frozen parameters."""
    frozen = {name for name, tensor in module.named_parameters(remove_duplicate=False) if not tensor.requires_grad}
    return {name: tensor.to("cpu", copy=True) for name, tensor in module.state_dict().items() if name not in frozen}
