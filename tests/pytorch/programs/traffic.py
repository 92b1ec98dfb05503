"""Runs operators on real tensors, and prints the bytes that each must move, by those tensors' own sizes.

Each case is a step of its own. The expected bytes are the stored sizes of the inputs and the results.
"""

import json

import kernspan
import torch
from torch.nn import functional

bf16 = torch.bfloat16


def tensor(*shape, dtype=bf16):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def stored_bytes(each):
    return each.untyped_storage().nbytes()


def heads(count=4):
    return tensor(2, count, 128, 64)


fp32, int64 = {"dtype": torch.float32}, {"dtype": torch.int64}
CASES = [
    ("aten::mm", torch.mm, tensor(64, 128), tensor(128, 256)),
    ("aten::mm", torch.mm, tensor(64, 128, **fp32), tensor(256, 128, **fp32).t()),
    ("aten::addmm", functional.linear, tensor(64, 128), tensor(256, 128), tensor(256)),
    ("aten::bmm", torch.bmm, tensor(4, 64, 128), tensor(4, 128, 32)),
    ("aten::add", torch.add, tensor(64, 128), tensor(64, 128)),
    ("aten::add", torch.add, tensor(64, 128), tensor(128)),
    ("aten::add", torch.add, tensor(64, 128), tensor(1, 128).expand(64, 128)),
    ("aten::add", torch.add, tensor(64, 128), tensor(64, 128, **fp32)),
    ("aten::add", torch.add, tensor(64, 128, **int64), tensor(64, 1)),
    ("aten::add_", torch.Tensor.add_, tensor(64, 128), tensor(64, 128, **fp32)),
    ("aten::mul", lambda each: each * 2.5, tensor(64, 128, dtype=torch.float16)),
    ("aten::gt", torch.gt, tensor(64, 128), tensor(64, 128)),
    ("aten::where", torch.where, tensor(64, 128, dtype=torch.bool), tensor(64, 128), tensor(64, 128)),
    ("aten::gelu", functional.gelu, tensor(64, 128)),
    ("aten::copy_", torch.Tensor.float, tensor(64, 128)),
    ("aten::copy_", torch.clone, tensor(64, 128)),
    ("aten::copy_", torch.Tensor.contiguous, tensor(64, 128).t()),
    ("aten::cat", lambda *parts: torch.cat(parts, 1), tensor(64, 128), tensor(64, 32)),
    ("aten::sum", lambda each: each.sum(-1), tensor(64, 128, **fp32)),
    ("aten::sum", lambda each: each.sum(0), tensor(64, 128, **fp32)),
    ("aten::mean", lambda each: each.mean((1, 2)), tensor(8, 64, 128, **fp32)),
    ("aten::_softmax", lambda each: each.softmax(-1), tensor(64, 128)),
    ("aten::native_layer_norm", lambda each: functional.layer_norm(each, [128]), tensor(64, 128)),
    ("aten::native_dropout", lambda each: torch.native_dropout(each, 0.1, True), tensor(64, 128)),
    ("aten::_convolution", functional.conv2d, tensor(2, 8, 32, 32), tensor(16, 8, 3, 3)),
    (
        "aten::_convolution",
        lambda *both: functional.conv_transpose2d(*both, stride=2, output_padding=1),
        tensor(2, 8, 32, 32),
        tensor(8, 16, 3, 3),
    ),
    (
        "aten::max_pool2d_with_indices",
        lambda each: functional.max_pool2d(each, 2, return_indices=True),
        tensor(2, 8, 32, 32),
    ),
    ("aten::_flash_attention_forward", None, heads(), heads(2), heads(2)),
    (
        "aten::_foreach_mul_",
        lambda *parts: torch._foreach_mul_(parts, 2.0) or parts,
        tensor(64),
        tensor(8, 32),
    ),
]


def flash(*inputs):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        return functional.scaled_dot_product_attention(*inputs, enable_gqa=True)


kernspan.step()
expected = []
for name, operator, *inputs in CASES:
    result = (operator or flash)(*inputs)
    results = result if isinstance(result, tuple) else [result]
    expected.append([name, sum(map(stored_bytes, inputs)) + sum(each.nbytes for each in results)])
    kernspan.step()
torch.cuda.synchronize()
print(json.dumps(expected))
