"""Records each saving of a checkpoint as a range, so that a slow step can be explained by it."""

from __future__ import annotations

import functools
from typing import Any

from . import _recorder
from ._marks import is_recorded

# For each module, its function and the range's name. The analyzer knows these names; see name_kinds.c.
SAVERS = {
    "torch.serialization": ("save", b"torch.save"),
    "torch.distributed.checkpoint.state_dict_saver": ("save", b"torch.distributed.checkpoint.save"),
    "safetensors.torch": ("save_file", b"safetensors.torch.save_file"),
}


def save(original: Any, name: bytes) -> Any:
    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if not is_recorded():
            return original(*arguments, **keywords)
        _recorder.begin_range(id(run), _recorder.RANGE, name)
        try:
            return original(*arguments, **keywords)
        finally:
            _recorder.end(id(run))

    return run
