"""Bring any Pillow image to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def opaque(image: Image.Image) -> Image.Image:
    """The image as 8-bit L, RGB or CMYK, with anything transparent laid on white."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        # These modes do not state their range, but for the 16-bit ones.
        white = 65535 if ";16" in image.mode else next((top for top in (1, 255) if values.max() <= top), 65535)
        return Image.fromarray((values * (255 / white) + 0.5).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        board = Image.new("RGB", image.size, "white")
        board.paste(layer, mask=layer)
        return board.convert("L") if image.mode in ("L", "LA") else board
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """An opaque image in sRGB, by the ICC profile that came with it."""
    transform = _transform(profile, image.mode) if profile and isinstance(profile, bytes) else None
    if transform:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        # Without its cache, one transform can serve every thread.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except OSError, ValueError, ImageCms.PyCMSError:
        return None  # Photo viewers too show a photo whose profile is damaged.
