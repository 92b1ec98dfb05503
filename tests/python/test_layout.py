"""Checks each number in preload/interpreter/layout.h against the headers of each version of CPython."""

import subprocess

import pytest
from harness import ROOT
from python.versions import each_version, python_of

INCLUDES = """
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#include "interpreter/layout.h"
"""


def at(structure, field):
    return f"offsetof({structure}, {field})"


def state_bits(field, value):
    return f"*(unsigned *)&(PyASCIIObject){{.state.{field} = {value}}}.state & 0xff"


def common_numbers():
    gil = "struct _gil_runtime_state"
    return {
        "PYTHON_OBJECT_TYPE": at("PyObject", "ob_type"),
        "PYTHON_OBJECT_SIZE": at("PyVarObject", "ob_size"),
        "+PYTHON_OBJECT_SIZE": at("PyASCIIObject", "length"),
        "PYTHON_BYTES_DATA": at("PyBytesObject", "ob_sval"),
        "PYTHON_STRING_STATE": at("PyASCIIObject", "state"),
        "PYTHON_STRING_KIND_MASK << PYTHON_STRING_KIND_SHIFT": state_bits("kind", 7),
        "PYTHON_STRING_COMPACT": state_bits("compact", 1),
        "PYTHON_STRING_ASCII": state_bits("ascii", 1),
        "PYTHON_THREAD_NEXT": at("PyThreadState", "next"),
        "PYTHON_GIL_BYTES": f"sizeof({gil})",
        "PYTHON_RESUMABLE": "CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR",
        at("PythonGil", "interval_us"): at(gil, "interval"),
        at("PythonGil", "last_holder"): at(gil, "last_holder"),
        at("PythonGil", "locked"): at(gil, "locked"),
        at("PythonGil", "switches"): at(gil, "switch_number"),
    }


def fields_of(minor):
    frame = "PyFrameObject" if minor == 10 else "_PyInterpreterFrame"
    has_c_frame = minor in (11, 12)
    return {
        "minor": "PY_MINOR_VERSION",
        "thread_id": at("PyThreadState", "thread_id"),
        "thread_frame": at(
            "PyThreadState", "cframe" if has_c_frame else "frame" if minor == 10 else "current_frame"
        ),
        "c_frame_frame": at("_PyCFrame", "current_frame") if has_c_frame else "-1",
        "frame_caller": at(frame, "f_back" if minor == 10 else "previous"),
        "frame_code": at(frame, "f_code" if minor < 13 else "f_executable"),
        "frame_instruction": at(
            frame, "f_lasti" if minor == 10 else "prev_instr" if minor < 13 else "instr_ptr"
        ),
        "frame_owner": at(frame, "owner") if minor >= 12 else "0",
        "code_file": at("PyCodeObject", "co_filename"),
        "code_name": at("PyCodeObject", "co_name" if minor == 10 else "co_qualname"),
        "code_first_line": at("PyCodeObject", "co_firstlineno"),
        "code_line_table": at("PyCodeObject", "co_linetable"),
        "code_flags": at("PyCodeObject", "co_flags"),
        "code_instructions": "0" if minor == 10 else at("PyCodeObject", "co_code_adaptive"),
        "ascii_data": "sizeof(PyASCIIObject)",
        "string_data": "sizeof(PyCompactUnicodeObject)",
    }


@each_version
def test_the_layout_is_that_of_the_headers(tmp_path, version):
    minor = int(version.split(".")[1])
    ask = python_of(version), "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"
    headers = ROOT / subprocess.check_output(ask, text=True)
    if not (headers / "Python.h").exists():
        pytest.skip(f"the headers of Python {version} are absent")
    pairs = common_numbers() | {
        f"layouts[{minor - 10}].{name}": each for name, each in fields_of(minor).items()
    }
    if minor >= 12:
        pairs["PYTHON_FIRST_HIDDEN_OWNER"] = "FRAME_OWNED_BY_FRAME_OBJECT + 1"
    lines = [f'printf("%ld %ld\\n", (long)({ours}), (long)({theirs}));' for ours, theirs in pairs.items()]
    source = f"{INCLUDES}\nPythonLayout layouts[] = PYTHON_LAYOUTS;\nint main(void) {{ {' '.join(lines)} }}"
    includes = f"-I{ROOT / 'preload'}", f"-I{headers}", f"-I{headers / 'internal'}"
    subprocess.run(
        ["cc", *includes, "-xc", "-", "-o", tmp_path / "layout"], input=source, text=True, check=True
    )
    values = [line.split() for line in subprocess.check_output(tmp_path / "layout", text=True).splitlines()]
    ours, theirs = (dict(zip(pairs, side, strict=True)) for side in zip(*values, strict=True))
    assert ours == theirs
