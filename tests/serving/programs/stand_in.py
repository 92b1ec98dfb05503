"""usage: stand_in.py vllm|generate SOURCE

Runs three batches through the one module of a package that the recorder wraps. SOURCE is that module's text.
"""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace


def write_module(name, source):
    path = Path(*name.split(".")).with_suffix(".py")
    path.parent.mkdir(parents=True)
    for folder in list(path.parents)[:-1]:
        (folder / "__init__.py").touch()
    path.write_text(source)
    sys.path.insert(0, ".")
    return importlib.import_module(name)


def scheduled(number):
    new = [SimpleNamespace(req_id="a", num_computed_tokens=0)] * (number == 0)
    old = {"req_ids": ["a"], "num_computed_tokens": [9 + number], "num_output_tokens": [number]}
    cached = SimpleNamespace(**{key: value * (number > 0) for key, value in old.items()})
    tokens = {"a": 1 if number else 10}
    return SimpleNamespace(scheduled_new_reqs=new, scheduled_cached_reqs=cached, num_scheduled_tokens=tokens)


name = "vllm.v1.worker.worker_base" if sys.argv[1] == "vllm" else "transformers.generation.utils"
module = write_module(name, sys.argv[2])
print([module.run(scheduled(number), number) for number in range(3)])
