"""usage: serve.py BATCH_SIZE

A very small serving engine, which answers eight prompts with random weights. It labels its steps itself.
vLLM, SGLang and generate() need no labels, because kernspan knows their steps.
"""

import sys

import torch
from torch import nn

WORDS, WIDTH, LAYERS, PROMPT_TOKENS, NEW_TOKENS = 4096, 256, 4, 32, 16

torch.set_default_device("cuda")
torch.set_default_dtype(torch.float16)
embed, unembed = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
layers = [(nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)) for _ in range(LAYERS)]


def next_tokens(tokens: torch.Tensor, cache: torch.Tensor, start: int) -> torch.Tensor:
    hidden, end = embed(tokens), start + tokens.shape[1]
    for (project, mix), (keys, values) in zip(layers, cache):
        queries, keys[:, start:end], values[:, start:end] = project(hidden).chunk(3, -1)
        seen = (each.unsqueeze(1) for each in (queries, keys[:, :end], values[:, :end]))
        attended = nn.functional.scaled_dot_product_attention(*seen, is_causal=start == 0)
        hidden = hidden + mix(attended.squeeze(1))
    return unembed(hidden[:, -1:]).argmax(-1)


def answer(tokens: torch.Tensor) -> None:
    cache = torch.empty(LAYERS, 2, len(tokens), PROMPT_TOKENS + NEW_TOKENS, WIDTH)
    label, start = f"prefill_requests={len(tokens)} prefill_tokens={tokens.numel()}", 0
    for position in range(PROMPT_TOKENS, PROMPT_TOKENS + NEW_TOKENS):
        with torch.cuda.nvtx.range(f"serving step: {label}"):
            tokens = next_tokens(tokens, cache, start)
            tokens.tolist()  # An engine would send these to its clients.
        label, start = f"decode_requests={len(tokens)}", position


with torch.inference_mode():
    for batch in torch.randint(WORDS, (8, PROMPT_TOKENS)).split(int(sys.argv[1])):
        answer(batch)
