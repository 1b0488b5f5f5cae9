"""A frozen DINOv2 transformer, shortened by merging patches."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.nn.merging import merge_shares

HEAD_WIDTH = 64


class Tokens(NamedTuple):
    summary: Tensor  # (n, d): the class token
    groups: Tensor  # (n, g, taps x d): the tapped blocks' tokens, side by side
    members: Tensor  # (n, g, patches): the share of each patch that is in each group

    @property
    def areas(self) -> Tensor:
        """How many patches each group has: (n, g)."""
        return self.members.sum(dim=2)


class MergingViT(nn.Module):
    """Maps normalised photos (n, 3, size, size) to `Tokens`.

    `tensors` is a timm DINOv2 checkpoint. They are kept under `frozen`, unchanged, so that a model file can name them
    rather than hold them. `merges` says before which blocks the patches are merged, and into how many groups.
    """

    def __init__(
        self, tensors: Mapping[str, Tensor], size: int, taps: Sequence[int], merges: Mapping[int, int]
    ) -> None:
        super().__init__()
        self.taps, self.merges = tuple(taps), dict(merges)
        self.frozen = nn.Module()
        for name, tensor in tensors.items():
            self.frozen.register_parameter(self.slot(name), nn.Parameter(tensor.float(), requires_grad=False))
        self.width, _, self.patch, _ = tensors["patch_embed.proj.weight"].shape
        if size % self.patch:
            raise ValueError(f"size must be a multiple of {self.patch}, not {size}")
        self.grid = size // self.patch
        side = round((tensors["pos_embed"].shape[1] - 1) ** 0.5)
        resample = functional.interpolate(
            torch.eye(side)[None, None], (self.grid, side), mode="bicubic", antialias=True
        )
        self.resample = nn.Buffer(resample[0, 0])

    @staticmethod
    def slot(name: str) -> str:
        """The name of a checkpoint's tensor within `frozen`."""
        return name.replace(".", "_")

    def forward(self, x: Tensor) -> Tokens:
        x = self._embed(x)
        members = torch.eye(self.grid**2, device=x.device).expand(x.shape[0], -1, -1)
        tapped: list[Tensor] = []
        for block in range(max(self.taps) + 1):
            if block in self.merges:
                shares = merge_shares(self._norm(f"blocks.{block}.norm1", x[:, 1:]), self.merges[block])
                areas = shares * members.sum(dim=2)[:, None]
                mean = areas / areas.sum(dim=2, keepdim=True)
                x = torch.cat([x[:, :1], mean @ x[:, 1:]], dim=1)
                tapped = [mean @ tokens for tokens in tapped]
                members = shares if block == min(self.merges) else shares @ members
            x = self._block(f"blocks.{block}", x)
            if block in self.taps:
                tapped.append(functional.layer_norm(x[:, 1:], [self.width]))
        return Tokens(self._norm("norm", x[:, 0]), torch.cat(tapped, dim=2), members)

    def _embed(self, x: Tensor) -> Tensor:
        patches = x.reshape(-1, 3, self.grid, self.patch, self.grid, self.patch).permute(0, 2, 4, 1, 3, 5)
        x = self._linear("patch_embed.proj", patches.reshape(-1, self.grid**2, 3 * self.patch**2))
        places = self._tensor("pos_embed")
        side = self.resample.shape[1]
        rows = self.resample @ places[0, 1:].reshape(side, -1)
        x = x + (self.resample @ rows.reshape(self.grid, side, -1)).reshape(self.grid**2, -1)
        return torch.cat([(self._tensor("cls_token") + places[:, :1]).expand(x.shape[0], -1, -1), x], dim=1)

    def _block(self, name: str, x: Tensor) -> Tensor:
        count = x.shape[1]
        mixed = self._linear(f"{name}.attn.qkv", self._norm(f"{name}.norm1", x))
        query, key, value = (
            mixed.reshape(-1, count, 3 * self.width // HEAD_WIDTH, HEAD_WIDTH).transpose(1, 2).chunk(3, 1)
        )
        attended = (query * HEAD_WIDTH**-0.5 @ key.transpose(2, 3)).softmax(dim=3) @ value
        attended = attended.transpose(1, 2).reshape(-1, count, self.width)
        x = x + self._linear(f"{name}.attn.proj", attended) * self._tensor(f"{name}.ls1.gamma")
        hidden = functional.gelu(self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm2", x)))
        return x + self._linear(f"{name}.mlp.fc2", hidden) * self._tensor(f"{name}.ls2.gamma")

    def _tensor(self, name: str) -> Tensor:
        return self.frozen.get_parameter(self.slot(name))

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self._tensor(f"{name}.weight").flatten(1), self._tensor(f"{name}.bias"))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(
            x, [self.width], self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"), 1e-6
        )
