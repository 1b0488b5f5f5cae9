"""Which photos, and which views of them, the default family's backbone reads."""

import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from leafdx.photos import LabelledPhoto, is_healthy, is_not_a_leaf, split_label
from leafdx.training.lesion_views import Views
from leafdx.training.token_bank import Lot

VIEWS_A_ROOT_PHOTO = 8
MOST_COUNTED = 1000
MOST_SCENES, PHOTOS_A_SCENE = 4, 16


def spoilt_lots(sources: Sequence[Sequence[LabelledPhoto]], views: Views, turn: int) -> list[Lot]:
    """Views of each source, as many as the root of its size suggests. Each `turn` draws others.

    Their backgrounds are non-leaves and healthy leaves of the same crop, so a lot owes nothing to any other crop.
    """

    @cache
    def scenes(crop: str | None) -> list[Sequence[LabelledPhoto]]:
        fitting = [photos for photos in sources if _is_scenery(photos[0].label, crop)]
        return sorted(fitting, key=len)[-MOST_SCENES:] if len(fitting) > MOST_SCENES else fitting

    lots = []
    for photos in sources:
        label = photos[0].label
        rng = np.random.default_rng([zlib.crc32(label.encode()), len(photos), turn])
        count = min(round(VIEWS_A_ROOT_PHOTO * min(len(photos), MOST_COUNTED) ** 0.5), 2 * len(photos))
        drawn = _draw(photos, count, rng)
        behind = [_draw(scene, min(count, PHOTOS_A_SCENE), rng) for scene in scenes(split_label(label)[0])]
        lots.append(Lot(drawn, views, [photo for part in behind for photo in part]))
    return lots


def _is_scenery(label: str, crop: str | None) -> bool:
    return is_not_a_leaf(label) or (is_healthy(label) and split_label(label)[0] == crop)


def _draw(photos: Sequence[LabelledPhoto], count: int, rng: np.random.Generator) -> list[LabelledPhoto]:
    """No photo comes again before all have come."""
    return [photos[index] for index in np.resize(rng.permutation(len(photos)), count).tolist()]
