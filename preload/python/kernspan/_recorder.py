"""ctypes bindings for the recorder's functions, which framework.h declares."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

# KernspanKind
RANGE, FORWARD, BACKWARD, OPERATOR, PYTHON = 0, 3, 4, 6, 11

# PyDLL keeps the GIL during a call. These calls are too short to be worth releasing it.
_process = ctypes.PyDLL(None)
present = hasattr(_process, "kernspan_framework_window")


def _absent(*arguments: object) -> int:
    return 0


def _function(name: str, result: Any, *arguments: Any) -> Any:
    if not present:
        return _absent
    function = _process["kernspan_framework_" + name]
    function.restype = result
    if arguments:
        function.argtypes = arguments
    return function


is_light = _function("is_light", c_int)
note = _function("note", None, c_char_p)
set_rank = _function("set_rank", None, c_int32, c_int32)
attach = _function("attach", None, c_char_p)
watch_tensors = _function("watch_tensors", None, c_int)
tensor_kind = _function("tensor_kind", None, c_uint64, c_uint32, c_char_p)
memory_needs = _function("memory_needs", None, c_int64, c_int64, c_int64, c_int64, c_int64)
python_exits = _function("python_exits", None, c_uint32, c_char_p, c_uint64)
define_gloo_group = _function("define_gloo_group", None, c_uint32, c_char_p, c_char_p)
work_for = _function("work_for", None, c_int)
hand_over_cupti = _function("hand_over_cupti", None)
backward_begins = _function("backward_begins", None)
backward_ends = _function("backward_ends", None)
window = _function("window", c_uint32)
define_module = _function("define_module", c_uint32, c_uint32, c_uint32, c_int64, c_char_p, c_char_p)
define_signature = _function(
    "define_signature", c_uint32, c_uint64, c_uint32, c_uint32, c_int64, c_int64, c_char_p, c_void_p
)
define_graph = _function("define_graph", None, c_int, c_char_p)
define_node = _function("define_node", None, c_uint32, c_char_p, c_uint32, c_char_p, c_char_p, c_char_p)
begin_operator = _function("begin_operator", None, c_void_p, c_uint32, c_uint32)
begin_range = _function("begin_range", None, c_void_p, c_int, c_char_p)
end = _function("end", None, c_void_p)
step_begins = _function("step_begins", None, c_int64)
step_found = _function("step_found", None, c_uint32, c_int64, c_uint64, c_uint64, c_char_p)
engine_found = _function("engine_found", None)
evaluation_found = _function("evaluation_found", None, c_int64, c_uint64, c_uint64)
_find_builtin = _function("find_builtin", c_void_p, c_char_p)


def _builtin(name: str) -> Any:
    """Binds a function that is called too often for ctypes as a Python built-in, or returns None."""
    definition = _find_builtin(name.encode())
    if not definition:
        return None
    make = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_void_p, c_void_p)
    return make(("PyCFunction_NewEx", _process))(definition, None, None)


begin_module = _builtin("begin_module") or _function("begin_module", None)
end_module = _builtin("end_module") or _function("end_module", None)
on_collection = _builtin("on_collection")

_warned: set[str] = set()


def encode(text: str) -> bytes:
    return text.encode(errors="replace")


def warn_once(sentence: str) -> None:
    """Writes a warning to standard error and to the report, unless the same one was written before."""
    if sentence not in _warned:
        _warned.add(sentence)
        note(encode(sentence))
