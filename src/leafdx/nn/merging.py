"""Merge a vision transformer's redundant patches, so that later blocks have less to do."""

from torch import Tensor
from torch.nn import functional

SHARPNESS = 30.0


def merge_shares(tokens: Tensor, keep: int) -> Tensor:
    """Group alike tokens: maps (n, t, d) to (n, keep, t), the share of each token that goes to each group.

    Evenly spaced tokens each found a group, and every token joins those that it is most like, wherever they lie, so
    lesions gather with lesions. Founders chosen by content would let int8 rounding flip the choice, and the answer.
    """
    directions = functional.normalize(tokens, dim=-1)
    founders = directions[:, [round(i * (tokens.shape[1] - 1) / (keep - 1)) for i in range(keep)]]
    return (founders @ directions.transpose(1, 2) * SHARPNESS).softmax(dim=1)
