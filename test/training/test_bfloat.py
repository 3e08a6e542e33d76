from contextlib import nullcontext

import torch

from transpose_ros.training.bfloat import SingleOnly


def muon_step(context):
    weight = torch.zeros(32, 64)
    weight.grad = torch.randn(32, 64, generator=torch.Generator().manual_seed(0))
    with context:
        torch.optim.Muon([weight], 1.0, weight_decay=0).step()
    return weight


def test_muon_takes_the_same_step_without_bfloat16():
    usual, single = muon_step(nullcontext()), muon_step(SingleOnly())
    assert (single - usual).norm() < 0.05 * usual.norm()
    assert usual.bfloat16().float().equal(usual) and not single.bfloat16().float().equal(single)
