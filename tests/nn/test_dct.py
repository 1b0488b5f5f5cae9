import io

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from scipy.fft import dct, dctn, idctn

from leafdx.nn import BlockDCT, dct_basis
from leafdx.nn.dct import channel_name, zigzag

# ITU-T T.81, figure A.6: each frequency's place in the zig-zag.
JPEG_ORDER = np.array(
    [
        [0, 1, 5, 6, 14, 15, 27, 28],
        [2, 4, 7, 13, 16, 26, 29, 42],
        [3, 8, 12, 17, 25, 30, 41, 43],
        [9, 11, 18, 24, 31, 40, 44, 53],
        [10, 19, 23, 32, 39, 45, 52, 54],
        [20, 22, 33, 38, 46, 51, 55, 60],
        [21, 34, 37, 47, 50, 56, 59, 61],
        [35, 36, 48, 49, 57, 58, 62, 63],
    ]
)


def photos(count, height, width, seed=0):
    return torch.rand(count, 3, height, width, generator=torch.Generator().manual_seed(seed))


def planes(rgb):
    red, green, blue = rgb.double().numpy()
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma - 128 / 255, (blue - luma) / 1.772, (red - luma) / 1.402


def with_scipy(rgb, block):
    cubes = []
    for plane, step in zip(planes(rgb), (1, 2, 2), strict=True):
        whole = np.pad(plane, [(0, -side % (step * block)) for side in plane.shape], "edge")
        small = whole.reshape(len(whole) // step, step, -1, step).mean((1, 3))
        spectra = dctn(small.reshape(len(small) // block, block, -1, block), axes=(1, 3), norm="ortho")
        cube = np.stack([spectra[:, row, :, column] for row, column in zigzag(block)]).repeat(step, 1).repeat(step, 2)
        cubes.append(cube[:, : plane.shape[0] // block, : plane.shape[1] // block])
    return np.concatenate(cubes)


def test_the_basis_is_scipys():
    np.testing.assert_allclose(dct_basis(16, 5), dct(np.eye(16), axis=0, norm="ortho")[:5], atol=1e-7)


def test_the_order_is_jpegs():
    assert [JPEG_ORDER[cell] for cell in zigzag(8)] == list(range(64))
    assert [channel_name(channel) for channel in (0, 67, 191)] == ["Y 0", "Cb 3", "Cr 63"]


@pytest.mark.parametrize("block", range(4, 33))
def test_every_block_size_matches_scipy(block):
    rgb = photos(1, 2 * block, 3 * block, seed=block)
    np.testing.assert_allclose(BlockDCT(block)(rgb)[0], with_scipy(rgb[0], block), atol=5e-5)


def test_a_jpegs_luma_coefficients_are_found_up_to_their_quantisation(leaf):
    file = io.BytesIO()
    original = leaf("Bean___Rust", 0).point(lambda value: 64 + value // 2)  # no clipping in the decoder
    original.save(file, "JPEG", quality=50)
    jpeg = Image.open(file)
    steps = np.array(jpeg.quantization[0]).ravel()[JPEG_ORDER.ravel().argsort()][:, None, None]
    before, after = (
        255 * BlockDCT()(torch.tensor(np.array(image)).permute(2, 0, 1)[None] / 255)[0, :64].numpy()
        for image in (original, jpeg)
    )
    stored = np.round(after / steps) * steps
    # The decoded photo's coefficients lie on the file's own grid, and the original's within half a step of those.
    assert np.abs(after - stored).max() < 3
    assert (np.abs(before - stored) < steps / 2 + 3).all()
    assert np.count_nonzero(stored[1:]) > 500


@pytest.mark.parametrize("seed", range(5))
def test_inverse_energy_and_independence_from_the_batch(seed):
    block = int(np.random.default_rng(seed).integers(4, 13))
    rgb, transform = photos(3, 2 * block, 4 * block, seed), BlockDCT(block)
    cubes = transform(rgb)
    luma, cube = planes(rgb[1])[0], cubes[1, : block**2].numpy()
    spectra = np.zeros((2, block, 4, block))
    for values, (row, column) in zip(cube, zigzag(block), strict=True):
        spectra[:, row, :, column] = values
    np.testing.assert_allclose(idctn(spectra, axes=(1, 3), norm="ortho").reshape(luma.shape), luma, atol=1e-5)
    assert np.sum(cube**2) == pytest.approx(np.sum(luma**2), rel=1e-4)
    torch.testing.assert_close(transform(rgb[1:2]), cubes[1:2])


@pytest.mark.parametrize(
    ("block", "channels"),
    [(8, [0, 5, 64, 130]), (8, [7, 3]), (8, [191]), (8, [70]), (16, [0, 9, 256, 600]), (16, [7, 3]), (16, [767])],
)
def test_a_selection_is_those_channels_of_the_whole(block, channels):
    rgb = photos(2, 4 * block, 3 * block)
    torch.testing.assert_close(BlockDCT(block, channels)(rgb), BlockDCT(block)(rgb)[:, sorted(channels)])


@pytest.mark.parametrize(("block", "channels"), [(4, [0, 2, 17, 40]), (16, [0, 2, 257, 520])])
def test_gradients_are_right(block, channels):
    rgb = photos(1, 2 * block, block).double().requires_grad_()
    assert torch.autograd.gradcheck(BlockDCT(block, channels).double(), rgb)


@pytest.mark.parametrize("block", [8, 16])
def test_autocast_loses_nothing(block):
    rgb = photos(1, 2 * block, 2 * block)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = BlockDCT(block)(rgb)
    assert torch.equal(mixed, BlockDCT(block)(rgb))


@pytest.mark.parametrize("block", [8, 16])
def test_onnx_gives_scipys_channels_for_any_batch(block, tmp_path):
    rgb, channels = photos(3, 2 * block, 3 * block), [0, 4, block**2 + 2, 3 * block**2 - 1]
    transform, file = BlockDCT(block, channels).eval(), tmp_path / "dct.onnx"
    torch.onnx.export(transform, (rgb[:2],), file, input_names=["rgb"], dynamic_shapes=[{0: "n"}])
    (cubes,) = onnxruntime.InferenceSession(file).run(None, {"rgb": rgb.numpy()})
    np.testing.assert_allclose(cubes, [with_scipy(photo, block)[channels] for photo in rgb], atol=5e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: BlockDCT(3), "4 to 32"),
        (lambda: BlockDCT(8, [0, 192]), "0 to 191"),
        (lambda: BlockDCT(8, [1, 1]), "distinct"),
        (lambda: BlockDCT()(photos(1, 20, 16)), "does not divide a photo of 20 x 16"),
        (lambda: BlockDCT()(torch.zeros(1, 16, 16, 3)), r"\(n, 3, H, W\).*\(1, 16, 16, 3\)"),
        (lambda: BlockDCT()(torch.zeros(1, 3, 16, 16, dtype=torch.uint8)), "floats"),
    ],
)
def test_wrong_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
