"""Serves three bursts of requests with SGLang, which captures a graph for each size of decode."""

from engine_load import GRAPH_SIZES, OUTPUT_TOKENS, send_bursts, write_model
from sglang import Engine
from sglang.srt.managers.schedule_batch import Req

# The simulated device computes no values, and a token outside the vocabulary would end its request.
Req._check_vocab_boundary_finish = lambda *_: False

if __name__ == "__main__":
    engine = Engine(
        model_path=write_model(),
        load_format="dummy",
        skip_tokenizer_init=True,
        host="127.0.0.1",
        max_total_tokens=4096,
        max_running_requests=16,
        attention_backend="triton",
        sampling_backend="pytorch",
        cuda_graph_bs_decode=GRAPH_SIZES,
        log_level="info",
    )
    sampling = {"max_new_tokens": OUTPUT_TOKENS, "temperature": 0, "ignore_eos": True}
    send_bursts(
        lambda prompts: [
            result["output_ids"] for result in engine.generate(input_ids=prompts, sampling_params=sampling)
        ]
    )
    engine.shutdown()
