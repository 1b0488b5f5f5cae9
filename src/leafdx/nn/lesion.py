"""Lesion-attention pooling, and the encoder that is built on it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.nn.vit import Tokens


class LesionPooling(nn.Module):
    """Attention by which each of `teams` averages the tokens that it finds telling, in values of its own.

    Maps tokens (n, t, d) and their areas (n, t) to attention (n, teams, 1, t) and values (n, teams, t, width).
    """

    def __init__(self, channels: int, teams: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(channels, affine=False)
        self.teams, self.dropout = teams, dropout
        self.project = nn.Linear(channels, teams * width)
        self.attend = nn.Parameter((2 * torch.rand(teams, 1, width) - 1) / width**0.5)

    def forward(self, tokens: Tensor, areas: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.standardise(tokens.flatten(0, 1)).reshape(tokens.shape)
        if self.training:
            tokens = tokens * functional.dropout(torch.ones_like(tokens[:, :1]), self.dropout)
        values = functional.gelu(self.project(tokens)).unflatten(2, (self.teams, -1)).transpose(1, 2)
        return (self.attend @ values.transpose(2, 3) + areas.log()[:, None, None]).softmax(dim=3), values


class LesionEncoder(nn.Module):
    """Maps RGB photos (n, 3, size, size) in 0..1 to embeddings (n, d) and patches' shares (n, rows, columns, d).

    An embedding is the pooled lesions, of length 1 and with an equal say for each team, then the species, of length
    `species_length`. `backbone` maps the photos to `Tokens`, and `species` maps their summary to that second vector.
    """

    def __init__(self, backbone: nn.Module, pooling: LesionPooling, species: nn.Module, species_length: float) -> None:
        super().__init__()
        self.backbone, self.pooling, self.species, self.species_length = backbone, pooling, species, species_length

    def vectors(self, summary: Tensor, groups: Tensor, areas: Tensor) -> tuple[Tensor, Tensor]:
        """The lesion and species vectors of the backbone's tokens, without the cost of the patches."""
        attention, values = self.pooling(groups, areas)
        pooled = (attention @ values).flatten(2).float()
        return (pooled / _lengths(pooled)).flatten(1), self._species(summary)

    def _species(self, summary: Tensor) -> Tensor:
        return functional.normalize(self.species(summary).float()) * self.species_length

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens: Tokens = self.backbone(x)
        attention, values = self.pooling(tokens.groups, tokens.areas)
        pooled, species = (attention @ values).flatten(2), self._species(tokens.summary)
        lengths = _lengths(pooled)
        shares = (attention.transpose(2, 3) * values).transpose(1, 2) / lengths[:, None]
        spread = (tokens.members / tokens.areas[..., None]).transpose(1, 2)
        side = math.isqrt(spread.shape[1])
        patches = torch.cat([spread @ shares.flatten(2), (species[:, None] / side**2).expand(-1, side**2, -1)], dim=2)
        return torch.cat([(pooled / lengths).flatten(1), species], dim=1), patches.unflatten(1, (side, side))


def _lengths(pooled: Tensor) -> Tensor:
    """What to divide (n, teams, d) by, for teams of one length that make a unit vector together."""
    lengths: Tensor = pooled.norm(dim=2, keepdim=True).clamp_min(1e-6) * pooled.shape[1] ** 0.5
    return lengths


class ConvTokens(nn.Module):
    """Maps photos to `Tokens` through a network whose `forward_features` gives a map (n, d, rows, columns)."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> Tokens:
        cells: Tensor = self.network.forward_features(x).flatten(2).transpose(1, 2)  # type: ignore[operator]
        return Tokens(cells.mean(dim=1), cells, torch.eye(cells.shape[1], device=x.device).expand(x.shape[0], -1, -1))
