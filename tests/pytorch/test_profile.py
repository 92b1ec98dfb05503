"""Tests `kernspan.profile` against counts that are published or calculated from the layers' shapes."""

import copy
import sys

import pytest
import torch
import torchvision
from pytorch.running import PACKAGE
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

sys.path.insert(0, str(PACKAGE))
from kernspan import Work, profile


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def test_resnet18_has_its_published_size():
    macs, parameters = profile(torchvision.models.resnet18(), (1, 3, 224, 224))
    assert (macs, parameters) == (1_814_073_344, 11_689_512)


def test_each_bottleneck_of_resnet50_calls_its_one_relu_three_times():
    modules = profile(torchvision.models.resnet50(), (1, 3, 32, 32)).modules
    assert [module.calls for name, module in modules.items() if name.endswith(".relu")] == [3] * 16


@pytest.mark.parametrize(
    ("module", "shape", "macs"),
    [
        (nn.ConvTranspose2d(32, 1, 3), (1, 32, 1, 1), 288),
        (nn.Linear(5, 7), (2, 3, 5), 2 * 3 * 5 * 7),
        (nn.Conv1d(4, 6, 3, stride=2), (1, 4, 11), 5 * 6 * 4 * 3),
        (nn.Conv2d(8, 8, 3, padding=1, groups=8), (2, 8, 5, 5), 2 * 25 * 8 * 9),
        (nn.Conv3d(2, 4, 2, dilation=2), (1, 2, 4, 4, 4), 8 * 4 * 2 * 8),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, nn.Module) else "",
)
def test_products_match_their_formula_and_torchs_flop_counter(module, shape, macs):
    with FlopCounterMode(display=False) as peer:
        module(torch.zeros(shape))
    result = profile(module, shape)
    assert (result.macs, result.flops) == (macs, 2 * macs)
    assert result.flops == peer.get_total_flops()


@pytest.mark.parametrize(
    ("module", "shape", "flops"),
    [
        (nn.ReLU(), (2, 6), 12),
        (nn.Dropout(), (2, 6), 0),
        (nn.LayerNorm(6), (2, 6), 5 * 12),
        (nn.BatchNorm2d(3), (1, 3, 2, 2), 2 * 12),
        (nn.MaxPool1d(2), (1, 3, 8), 3 * 4 * 2),
        (nn.AvgPool2d(3, stride=1), (1, 2, 4, 4), 2 * 4 * 9),
        (nn.MaxPool3d(2), (1, 1, 4, 4, 4), 8 * 8),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, nn.Module) else "",
)
def test_other_layers_have_flops_and_no_macs(module, shape, flops):
    result = profile(module, shape)
    assert (result.macs, result.flops, result.uncounted) == (0, flops, ())


def test_attention_counts_its_two_matrix_products():
    attention = Calling(nn.functional.scaled_dot_product_attention)
    assert profile(attention, [(1, 12, 64, 64)] * 3).flops == 12_582_912


def test_ten_calls_give_one_answer_and_leave_the_model_as_it_was():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout())
    model[2].eval()
    state, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    answers = [profile(model, torch.ones(2, 3, 5, 5)) for _ in range(10)]
    assert {(*answer, answer.flops) for answer in answers} == {(1944, 120, 2 * 1944 + 2 * 72)}
    assert [module.training for module in model.modules()] == [True, True, True, False]
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random)
    hooks = torch.nn.modules.module
    assert not hooks._global_forward_hooks
    assert not hooks._global_forward_pre_hooks


def test_a_model_that_raises_is_left_as_it_was():
    model = nn.Sequential(nn.Linear(3, 3))
    with pytest.raises(RuntimeError, match="shapes"):
        profile(model, (1, 4))
    assert model.training
    assert not torch.nn.modules.module._global_forward_hooks


def test_a_shared_parameter_counts_once_and_its_work_twice():
    model = nn.Sequential(nn.Linear(5, 5, bias=False), nn.Linear(5, 5, bias=False))
    model[1].weight = model[0].weight
    assert tuple(profile(model, (1, 5))) == (50, 25)


def test_an_operator_without_a_formula_is_null_and_listed_once_until_it_gets_one():
    model = nn.Sequential(Calling(lambda values: values.sort().values.sort().values))
    result = profile(model, (4,))
    assert (result.modules["0"].flops, result.uncounted) == (None, ("aten::sort",))
    assert profile(model, (4,), {"aten::sort": lambda shapes: Work(0, shapes[0][0])}).flops == 8
    assert profile(model, (4,), {Calling: lambda module, inputs, output: 11}).macs == 11
    assert profile(model, (4,)).uncounted == ("aten::sort",)
