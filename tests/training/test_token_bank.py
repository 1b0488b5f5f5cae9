from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from leafdx.nn.lesion import ConvTokens
from leafdx.photos import load_dataset, read_photo
from leafdx.training.bank import as_rgb
from leafdx.training.default_photos import spoilt_lots
from leafdx.training.lesion_family import Sources
from leafdx.training.lesion_views import Views
from leafdx.training.token_bank import Lot, Reader, TokenBank


class Cells(nn.Conv2d):
    forward_features = nn.Conv2d.forward


@pytest.fixture(scope="module")
def photos(leaf_data):
    return load_dataset(leaf_data).for_fitting()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    torch.manual_seed(0)
    return Reader(ConvTokens(Cells(3, 5, 28, 28)), "cells", 56, tmp_path_factory.mktemp("tokens"))


def test_stored_tokens_are_the_backbones(photos, read):
    bank = TokenBank([Lot(photos[:2]), Lot(photos[-1:])], read)
    pixels = np.stack([read_photo(photo.file, 56).pixels for photo in (photos[-1], photos[1])])
    wanted = read.backbone(as_rgb(torch.from_numpy(pixels)))
    found = bank.take(torch.tensor([2, 1]))
    torch.testing.assert_close(found, (wanted.summary, wanted.groups, wanted.areas), atol=2e-3, rtol=0)
    assert [photo.label for photo in bank.photos] == [photos[0].label, photos[0].label, photos[-1].label]


def test_a_lot_is_read_once_and_its_scenery_gives_no_rows(photos, read):
    lot = Lot(photos[:3], Views(56, restaged=1), photos[-4:])
    first = read(lot)
    again = Reader(ConvTokens(Cells(3, 5, 28, 28)), read.name, read.size, read.folder)(lot)
    assert first.tobytes() == again.tobytes()
    assert len(first) == 3


def test_photos_that_cannot_be_read_cost_only_their_own_rows(photos, read, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(b"no photo")
    broken = replace(photos[0], file=tmp_path / "cut.jpg")
    lots = [Lot([broken]), Lot([broken, photos[0]]), Lot([photos[0], broken], Views(56), photos[-4:])]
    assert [len(read(lot)) for lot in lots] == [0, 1, 1]


def test_the_views_of_one_crop_owe_nothing_to_another(photos):
    def lots(chosen):
        return [lot for lot in spoilt_lots(Sources(chosen).fitting, Views(), 0) if "Bean" in lot.photos[0].label]

    assert lots(photos) == lots([photo for photo in photos if "Tomato" not in photo.label]) != []
