import pytest
import timm
import torch
from torch import nn

from leafdx.nn.lesion import LesionEncoder, LesionPooling
from leafdx.nn.merging import merge_shares
from leafdx.nn.vit import MergingViT


@pytest.fixture(scope="module")
def reference():
    torch.manual_seed(0)
    network = timm.models.VisionTransformer(
        70, 14, embed_dim=128, depth=3, num_heads=2, init_values=0.5, num_classes=0, dynamic_img_size=True
    )
    for tensor in network.parameters():
        tensor.data += 0.02 * torch.randn_like(tensor)
    return network.eval()


def test_without_merging_the_network_is_timms(reference):
    x = torch.randn(2, 3, 56, 56)
    ours = MergingViT(reference.state_dict(), 56, taps=(2,), merges={})
    torch.testing.assert_close(ours(x).summary, reference(x), atol=1e-4, rtol=1e-4)


def test_alike_tokens_are_merged_wherever_they_lie():
    kinds = torch.tensor([0, 2, 0, 1, 1, 0, 0, 0, 2])
    tokens = torch.eye(8)[kinds] + 0.01 * torch.randn(9, 8, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(merge_shares(tokens[None], keep=3)[0], torch.eye(3)[kinds].T)


def test_patches_add_up_to_the_embedding_whatever_the_batch(reference):
    backbone = MergingViT(reference.state_dict(), 56, taps=(0, 2), merges={1: 10, 2: 6})
    encoder = LesionEncoder(backbone, LesionPooling(256, teams=2, width=8), nn.Linear(128, 5), 0.4).eval()
    x = torch.rand(3, 3, 56, 56)
    embeddings, patches = encoder(x)
    assert patches.shape == (3, 4, 4, 21)
    torch.testing.assert_close(patches.sum(dim=(1, 2)), embeddings)
    lengths = torch.stack([part.norm(dim=1) for part in embeddings.split([8, 8, 5], dim=1)], dim=1)
    torch.testing.assert_close(lengths, torch.tensor([0.5**0.5, 0.5**0.5, 0.4]).expand(3, -1))
    torch.testing.assert_close(encoder(x[1:2])[0], embeddings[1:2], atol=1e-4, rtol=0)


def test_a_group_counts_as_often_as_it_has_patches():
    pooling, tokens = LesionPooling(6, teams=2, width=4).eval(), torch.randn(1, 3, 6)
    merged = torch.matmul(*pooling(tokens, torch.tensor([[1.0, 3.0, 2.0]])))
    torch.testing.assert_close(merged, torch.matmul(*pooling(tokens[:, [0, 1, 1, 1, 2, 2]], torch.ones(1, 6))))
