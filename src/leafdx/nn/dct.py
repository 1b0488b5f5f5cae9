"""From RGB to cubes of block-DCT coefficients (Lin et al. 2022, section 4.2.3)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PLANES = ("Y", "Cb", "Cr")
BLOCK_SIZES = range(4, 33)

# JPEG's full-range YCbCr, with every plane centred on zero.
_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))
_MID_GREY = 128 / 255
_LARGE_BLOCK = 16


def dct_basis(size: int, keep: int | None = None) -> Tensor:
    """The first `keep` rows of the orthonormal DCT-II matrix (equation 7), as (keep, size)."""
    keep = size if keep is None else keep
    if not 1 <= keep <= size:
        raise ValueError(f"A DCT of size {size} has 1 to {size} frequencies to keep, not {keep}.")
    frequency = torch.arange(keep, dtype=torch.float64)[:, None]
    position = torch.arange(size, dtype=torch.float64)
    basis = torch.cos((2 * position + 1) * frequency * math.pi / (2 * size)) * math.sqrt(2 / size)
    basis[0] /= math.sqrt(2)
    return basis.to(torch.get_default_dtype())


def zigzag(size: int) -> list[tuple[int, int]]:
    """The (row, column) of each frequency of a block, in JPEG's order from low to high."""
    cells = [(row, column) for row in range(size) for column in range(size)]
    return sorted(cells, key=lambda cell: (sum(cell), cell[0] if sum(cell) % 2 else cell[1]))


def channel_name(channel: int, block_size: int = 8) -> str:
    """Such as "Cb 3": the plane, and the place in its zig-zag order."""
    plane, frequency = divmod(channel, block_size**2)
    return f"{PLANES[plane]} {frequency}"


class BlockDCT(nn.Module):
    """JPEG's transform without its quantisation (equations 5 to 7): YCbCr, 4:2:0, then a DCT of each block.

    Maps RGB (n, 3, H, W) in 0..1 to (n, 3 * block_size**2, H / block_size, W / block_size): the Y, Cb and Cr cubes,
    each in zig-zag order. Times 255, the values are JPEG's coefficients. A chroma block covers 2 x 2 luma blocks and
    is repeated over them. Given `channels`, it computes only those, in ascending order.
    """

    def __init__(self, block_size: int = 8, channels: Sequence[int] | None = None) -> None:
        super().__init__()
        if block_size not in BLOCK_SIZES:
            raise ValueError(f"The block size is from 4 to 32, not {block_size}.")
        area = block_size**2
        self.block_size = block_size
        self.channels = tuple(range(3 * area) if channels is None else sorted(map(int, channels)))
        if not self.channels or len(set(self.channels) & set(range(3 * area))) != len(self.channels):
            raise ValueError(f"Channels are distinct numbers from 0 to {3 * area - 1}, not {list(self.channels)}.")

        luma = [channel for channel in self.channels if channel < area]
        chroma = self.channels[len(luma) :]
        basis, cube = dct_basis(block_size), _Cube if block_size < _LARGE_BLOCK else _SeparableCube
        self.luma = cube(luma, basis) if luma else None
        self.chroma = cube(chroma, basis.repeat_interleave(2, 1) / 2) if chroma else None

    @property
    def out_channels(self) -> int:
        return len(self.channels)

    def forward(self, rgb: Tensor) -> Tensor:
        block = self.block_size
        if rgb.ndim != 4 or rgb.shape[1] != 3 or not rgb.is_floating_point():
            raise ValueError(f"Expected RGB floats (n, 3, H, W), got {rgb.dtype} {tuple(rgb.shape)}.")
        height, width = rgb.shape[2:]
        if height % block or width % block:
            raise ValueError(f"A block of {block} px does not divide a photo of {height} x {width} px.")
        # High frequencies are small differences of large values, which half precision would round away.
        with torch.autocast(rgb.device.type, enabled=False):
            cubes = [self.luma(rgb)] if self.luma else []
            if self.chroma:
                # As in JPEG, the edge is repeated to fill the last chroma block.
                below, right = height % (2 * block), width % (2 * block)
                whole = F.pad(rgb, (0, right, 0, below), mode="replicate") if below or right else rgb
                upsampled = F.interpolate(self.chroma(whole), scale_factor=2.0)
                cubes.append(upsampled[:, :, : height // block, : width // block])
            return torch.cat(cubes, dim=1)

    def extra_repr(self) -> str:
        return f"block_size={self.block_size}, channels={self.out_channels}"


class _Cube(nn.Module):
    """Some channels of each block. A row of `basis` has one weight for each pixel along the block's side.

    Every step is linear, so each channel is one strided convolution of the RGB photo.
    """

    kernels: Tensor
    level_shift: Tensor

    def __init__(self, channels: Sequence[int], basis: Tensor) -> None:
        super().__init__()
        planes, cells, level_shift = _parts(channels, len(basis))
        kernels = torch.einsum("kc,ky,kx->kcyx", torch.tensor(_TO_YCBCR)[planes], *basis[cells].unbind(1))
        self.register_buffer("kernels", kernels, persistent=False)
        self.register_buffer("level_shift", level_shift, persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        return F.conv2d(rgb.to(self.kernels.dtype), self.kernels, self.level_shift, stride=self.kernels.shape[-1])


class _SeparableCube(nn.Module):
    """The same by colour, rows and then columns, whose work for a pixel grows with a block's side, not its area."""

    colours: Tensor
    basis: Tensor
    chosen: Tensor
    level_shift: Tensor

    def __init__(self, channels: Sequence[int], basis: Tensor) -> None:
        super().__init__()
        block = len(basis)
        planes, cells, level_shift = _parts(channels, block)
        used, planes = planes.unique(return_inverse=True)
        self.register_buffer("colours", torch.tensor(_TO_YCBCR)[used], persistent=False)
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("chosen", (planes * block + cells[:, 0]) * block + cells[:, 1], persistent=False)
        self.register_buffer("level_shift", level_shift, persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        side = self.basis.shape[1]
        planes = self.colours @ rgb.to(self.basis.dtype).flatten(2)
        down = self.basis @ torch.unflatten(planes, 2, (-1, side, rgb.shape[3]))
        spectra = torch.unflatten(down, 4, (-1, side)) @ self.basis.T
        cube = spectra.permute(0, 2, 4, 1, 3, 5).flatten(3)[..., self.chosen] + self.level_shift
        return cube.permute(0, 3, 1, 2)


def _parts(channels: Sequence[int], block: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each channel's plane, the (row, column) of its frequency, and what JPEG's level shift adds to it."""
    numbers = torch.tensor(channels)
    return numbers // block**2, torch.tensor(zigzag(block))[numbers % block**2], (numbers == 0) * -_MID_GREY * block
