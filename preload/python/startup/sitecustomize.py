"""Python runs this at startup in a recorded process. It waits for `import torch`, and otherwise hides itself.

The recorder puts this folder first on PYTHONPATH. This file imports only modules that Python has already
loaded.
"""

import os
import sys

_FOLDER = os.path.dirname(__file__)
# The modules besides torch that are wrapped, each with the function of the shim that wraps it.
_WRAPPED = {
    "torch.profiler._cuspy.cupti_python": "wrap_cuspy",
    "torch._inductor.runtime.triton_heuristics": "wrap_inductor",
    "torch.distributed.checkpoint.state_dict_saver": "wrap_saver",
    "safetensors.torch": "wrap_saver",
    "transformers.generation.utils": "wrap_serving",
    "vllm": "wrap_serving",
    "vllm.v1.worker.worker_base": "wrap_serving",
    "vllm.v1.worker.gpu_worker": "wrap_serving",
    "vllm.v1.core.sched.scheduler": "wrap_serving",
    "vllm.v1.worker.gpu.cudagraph_utils": "wrap_serving",
    "vllm.v1.cudagraph_dispatcher": "wrap_serving",
    "sglang": "wrap_serving",
    "sglang.srt.managers.scheduler": "wrap_serving",
    "sglang.srt.model_executor.model_runner": "wrap_serving",
    "sglang.srt.model_executor.runner.base_cuda_graph_runner": "wrap_serving",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _Finder:
    """An import hook that finds the `kernspan` package next to this folder, and starts it after torch."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name == "kernspan":
            from importlib.machinery import PathFinder

            return PathFinder.find_spec(name, [os.path.dirname(_FOLDER)])
        if name != "torch" and name not in _WRAPPED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                _start_after(spec)
                return spec
        return None


def _start_after(spec: "ModuleSpec") -> None:
    loader = spec.loader
    if not hasattr(loader, "__dict__") or loader is None or "exec_module" in vars(loader):
        return

    def exec_module(module: "ModuleType") -> None:
        del loader.exec_module
        from kernspan import _shim

        if spec.name in _WRAPPED:
            loader.exec_module(module)
            getattr(_shim, _WRAPPED[spec.name])(module)
        else:
            _shim.prepare()
            loader.exec_module(module)
            _shim.start()

    loader.exec_module = exec_module  # type: ignore[method-assign]


def _remove_from_path() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    first, _, rest = os.environ.get("PYTHONPATH", "").partition(":")
    if os.path.abspath(first) == _FOLDER and rest:
        os.environ["PYTHONPATH"] = rest
    elif os.path.abspath(first) == _FOLDER:
        del os.environ["PYTHONPATH"]


def _import_user_sitecustomize() -> None:
    """Imports the user's own sitecustomize, if there is one.

    `site` reports its exceptions as usual. If there is none, `site` gets the ImportError that it expects.
    """
    del sys.modules[__name__]
    __import__(__name__)


_remove_from_path()
sys.meta_path.insert(0, _Finder())
if "torch" in sys.modules:
    __import__("kernspan._shim")._shim.start()
_import_user_sitecustomize()
