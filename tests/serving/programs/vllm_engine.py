"""usage: vllm_engine.py GPUS

Serves three bursts of requests with vLLM. On one GPU it compiles the model, as it does by default, and
captures whole and piecewise graphs. On several it compiles nothing.
"""

import sys

from engine_load import GRAPH_SIZES, OUTPUT_TOKENS, send_bursts, write_model
from vllm import LLM, SamplingParams
from vllm.v1.worker.gpu.async_utils import AsyncOutput

read_output = AsyncOutput.get_output


def read_one_token_each(self):
    """The simulated device computes no values, so vLLM would read that no request has sampled a token."""
    self.num_sampled_tokens_np[:] = self.sampled_token_ids[:] = 1
    return read_output(self)


AsyncOutput.get_output = read_one_token_each

if __name__ == "__main__":
    gpus = int(sys.argv[1])
    llm = LLM(
        write_model(),
        load_format="dummy",
        skip_tokenizer_init=True,
        max_num_seqs=16,
        max_num_batched_tokens=512,
        kv_cache_memory_bytes=1 << 26,
        tensor_parallel_size=gpus,
        disable_custom_all_reduce=True,
        compilation_config={"cudagraph_capture_sizes": GRAPH_SIZES} | ({"mode": 0} if gpus > 1 else {}),
        kernel_config={"enable_flashinfer_autotune": False, "enable_jit_warmup": False},
    )
    sampling = SamplingParams(max_tokens=OUTPUT_TOKENS, temperature=0, ignore_eos=True, detokenize=False)

    def generate(prompts):
        results = llm.generate([{"prompt_token_ids": each} for each in prompts], sampling, use_tqdm=False)
        return [result.outputs[0].token_ids for result in results]

    send_bursts(generate)
