"""Writes a PyTorch trace of a serving engine. Times are in microseconds."""

from busy.gpu_run import GEMM, GpuRun, eager

WIDTH, LAYERS, SCHEDULING = 4096, 2, 100
ATTENTION, SILU = "flash_fwd_splitkv_kernel", eager("silu_kernel")


def vllm_label(prompts, decodes):
    return f"execute_context_{len(prompts)}({sum(prompts)})_generation_{decodes}({decodes})"


def sglang_label(prompts, decodes):
    if prompts:
        return f"step[EXTEND bs={len(prompts)} toks={sum(prompts)}]"
    return f"step[DECODE bs={decodes}]"


class EngineRun(GpuRun):
    """A step's products take `base` and `per_token` for each token, and nothing else takes much."""

    def __init__(
        self, label=vllm_label, base=2000, per_token=10, graph_sizes=(1, 2, 4, 8, 16, 32), **options
    ):
        super().__init__(**options)
        self.label, self.base, self.per_token, self.graph_sizes = label, base, per_token, graph_sizes
        self.attention = 20

    def layer_kernels(self, tokens):
        product = (self.base + self.per_token * tokens) // (2 * LAYERS)
        return [(GEMM, product), (ATTENTION, self.attention), (GEMM, product), (SILU, 10)]

    def replay(self, kernels):
        self.timeline.call("cudaGraphLaunch", self.now, self.now + 10)
        self.now += 10
        for name, length in kernels:
            start = max(self.now, self.gpu_free)
            self.gpu_free = start + length
            self.timeline.device("kernel", name, start, self.gpu_free)

    def launch_each(self, tokens):
        for name, length in self.layer_kernels(tokens) * LAYERS:
            with self.operator("aten::mm" if name == GEMM else "engine::operator"):
                self.kernel(name, length)

    def batch(self, prompts=(), decodes=0, forward=None):
        """A decode that fits a graph replays it. `forward` replaces the pass through the model."""
        sizes = [size for size in self.graph_sizes if size >= decodes and not prompts]
        with self.range(self.label(prompts, decodes)):
            if forward:
                forward()
            elif sizes:
                self.replay(self.layer_kernels(sizes[0]) * LAYERS)
            else:
                self.launch_each(sum(prompts) + decodes)
        self.synchronize()
        self.now += SCHEDULING

    def serve(self, prompts, steps):
        self.batch(prompts)
        for _ in range(steps):
            self.batch(decodes=len(prompts))
        return self

    def capture_operator(self, name, shapes, kernel, is_named):
        """ROCm's traces name the kernel of each call, and CUDA's do not."""
        with self.operator(name, shapes):
            self.timeline.call("cudaLaunchKernel", self.now, self.now + 1)
            self.timeline.events[-1]["args"] |= {"kernel": kernel} if is_named else {}
            self.now += 2

    def capture_layer(self, layer, size, is_named):
        with self.module(f"Layer_{layer}"):
            with self.module(f"Attention_{layer}"):
                self.capture_operator("aten::mm", [[size, WIDTH], [WIDTH, WIDTH]], GEMM, is_named)
                self.capture_operator("engine::attention", [[size, WIDTH]], ATTENTION, is_named)
            with self.module(f"Mlp_{layer}"):
                self.capture_operator("aten::mm", [[size, WIDTH], [WIDTH, 2 * WIDTH]], GEMM, is_named)
                self.capture_operator("aten::silu", [[size, 2 * WIDTH]], SILU, is_named)

    def capture(self, is_named=False, piecewise=False):
        """Captures a graph for each size, the largest first. A piecewise one has a piece for each layer."""
        pieces = [[layer] for layer in range(LAYERS)] if piecewise else [range(LAYERS)]
        for size in reversed(self.graph_sizes):
            for layers in pieces:
                self.timeline.call("cudaStreamBeginCapture", self.now, self.now + 1)
                self.now += 2
                for layer in layers:
                    self.capture_layer(layer, size, is_named)
                self.timeline.call("cudaStreamEndCapture", self.now, self.now + 1)
                self.now += 2
        return self
