"""The papers' modules and ours, as plain `torch.nn.Module`s that drop into any network."""

from leafdx.nn.calibrator import GaussianCalibrator
from leafdx.nn.dct import BlockDCT, dct_basis
from leafdx.nn.mlfa import MLFA, mlfa_parameter_groups
from leafdx.nn.mlfanet import MLFANet
from leafdx.nn.resnet12 import ResNet12
from leafdx.nn.selector import IMAGENET_CHANNELS, ChannelNorm, FrequencySelector, channel_range

__all__ = [
    "IMAGENET_CHANNELS",
    "MLFA",
    "BlockDCT",
    "ChannelNorm",
    "FrequencySelector",
    "GaussianCalibrator",
    "MLFANet",
    "ResNet12",
    "channel_range",
    "dct_basis",
    "mlfa_parameter_groups",
]
