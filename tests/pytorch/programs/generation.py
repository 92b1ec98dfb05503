"""usage: generation.py distilgpt2|llama cpu|cuda [sleep|copy] [threads]
       generation.py ways|warning|optimizer|loader|concurrent

Calls Hugging Face's generate(). With a model, it prints each call's latencies by its own timers. `sleep` and
`copy` add a wasteful logits processor, and `threads` starts a thread for each call. See USES for the rest.
"""

import functools
import json
import sys
import threading
import time
import warnings

import torch
import transformers

# Each call's requests, and the tokens of a prompt.
CALLS, NEW_TOKENS, PAUSE_S = [(1, 32), (1, 32), (1, 32), (4, 32), (1, 200), (1, 32)], 20, 0.2


def llama(width=256, layers=4):
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    heads = {"num_attention_heads": 8, "num_key_value_heads": 4}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=4000, **sizes, **heads)).eval()


def distilgpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6)).eval()


class Timer(transformers.generation.BaseStreamer):
    """generate() gives a streamer the prompt, and then each token."""

    def start(self):
        self.times_ns = [time.monotonic_ns()]

    def put(self, value):
        self.times_ns.append(time.monotonic_ns())

    def end(self):
        start, _, first, *_, last = self.times_ns
        self.figures = {"first_token_ns": first - start, "per_token_ns": (last - first) / (NEW_TOKENS - 1)}


def generate(model, requests, prompt_tokens, new_tokens, **options):
    prompts = torch.arange(3, 3 + prompt_tokens).repeat(requests, 1).to(model.device)
    lengths = {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens, "pad_token_id": 0}
    mask = torch.ones_like(prompts)
    if timer := options.get("streamer"):
        timer.start()
    return model.generate(prompts, attention_mask=mask, **lengths, **options)


def stop_by_count(model):
    """The simulated device computes no values, so generate() cannot read from it whether to stop."""
    answers = iter([True] * NEW_TOKENS + [False])
    model._has_unfinished_sequences = lambda *_, **__: next(answers)


def sleep(_, scores):
    time.sleep(0.005)
    return scores


def copy(_, scores):
    for token in range(200):
        torch.tensor([token]).to(scores.device)
    return scores


def run_in_threads(count, function, *arguments, **options):
    threads = [threading.Thread(target=function, args=arguments, kwargs=options) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def serve(model, words):
    wasteful = transformers.LogitsProcessorList(each for each in (sleep, copy) if each.__name__ in words)
    for number, (requests, prompt_tokens) in enumerate(CALLS * (4 if "threads" in words else 1)):
        if model.device.type == "cuda":
            stop_by_count(model)
        timer = Timer()
        call = functools.partial(
            generate, model, requests, prompt_tokens, NEW_TOKENS, streamer=timer, logits_processor=wasteful
        )
        if "threads" in words:
            run_in_threads(1, call)
            continue
        assert call().shape == (requests, prompt_tokens + NEW_TOKENS)
        print(json.dumps({"call": number, **timer.figures}))
        time.sleep(PAUSE_S)


def decode_in_each_way():
    model = llama(64, 1)
    sizes = {"d_model": 64, "d_ff": 64, "num_layers": 1, "vocab_size": 100, "decoder_start_token_id": 0}
    generate(model, 2, 5, 3, do_sample=True, top_k=5)
    generate(model, 1, 6, 3, num_beams=4)
    generate(model, 1, 7, 3, cache_implementation="static")
    generate(model, 1, 8, 3, use_cache=False)
    generate(transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes)).eval(), 3, 9, 3)
    run_in_threads(1, generate, model, 1, 10, 3)
    generate(model, 1, 11, 12, assistant_model=model)


def print_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        generate(llama(64, 1), 1, 5, 3, past_key_values=transformers.DynamicCache())
    print([(each.category.__name__, each.filename, each.lineno) for each in caught])


def leave_optimizer_unused():
    model = llama(64, 1)
    torch.optim.SGD(model.parameters())
    generate(model, 1, 5, 3)


def load_prompts_slowly():
    model = llama(64, 1)
    for _ in torch.utils.data.DataLoader(range(3), collate_fn=lambda _: time.sleep(PAUSE_S)):
        generate(model, 1, 5, 3)


def generate_concurrently():
    model = llama(64, 1)
    start_ns = time.monotonic_ns()
    run_in_threads(3, generate, model, 1, 5, 100, logits_processor=[sleep])
    print(json.dumps({"time_ns": time.monotonic_ns() - start_ns}))


USES = {
    "ways": decode_in_each_way,
    "warning": print_warnings,
    "optimizer": leave_optimizer_unused,
    "loader": load_prompts_slowly,
    "concurrent": generate_concurrently,
}

torch.manual_seed(0)
if sys.argv[1] in USES:
    USES[sys.argv[1]]()
else:
    serve({"llama": llama, "distilgpt2": distilgpt2}[sys.argv[1]]().to(sys.argv[2]), sys.argv[3:])
