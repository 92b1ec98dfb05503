"""The model and the requests of the programs that run a serving engine."""

import json
import time
from pathlib import Path

VOCABULARY, OUTPUT_TOKENS, PAUSE_S = 1024, 24, 1.0
# Each burst is a list of prompt lengths. The last has more requests than the largest graph.
BURSTS = [[30, 40, 50], [20, 25, 30, 35, 40], [16] * 12]
GRAPH_SIZES = [1, 4, 8]


def write_model():
    """Write the configuration of a small Qwen3, for which the engine makes dummy weights."""
    sizes = {"hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 2, "head_dim": 64}
    sizes |= {"num_attention_heads": 8, "num_key_value_heads": 4, "vocab_size": VOCABULARY}
    model = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "torch_dtype": "bfloat16"}
    Path("model").mkdir(exist_ok=True)
    Path("model/config.json").write_text(json.dumps(model | sizes | {"max_position_embeddings": 512}))
    return str(Path("model").absolute())


def send_bursts(generate):
    """No two prompts begin alike, so the prefix cache saves nothing. `generate` returns each one's output."""
    first = 10
    for lengths in BURSTS:
        prompts = [[first + i] * length for i, length in enumerate(lengths)]
        first += len(lengths)
        outputs = generate(prompts)
        assert [len(output) for output in outputs] == [OUTPUT_TOKENS] * len(lengths), outputs
        time.sleep(PAUSE_S)
