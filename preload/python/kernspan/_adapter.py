"""Compiles the RecordFunction adapter (adapter.cpp) for the installed torch, caches it, and loads it."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from . import _formulas, _recorder

PACKAGE = Path(__file__).parent
SOURCES = [PACKAGE / "adapter.cpp", PACKAGE / "framework.h"]
BUILD_TIMEOUT_S = 600


class Unavailable(Exception):
    """The adapter cannot be built. The message gives the reason."""


def _flags() -> list[str]:
    root = Path(torch.__file__).parent
    version = tuple(int(part) for part in torch.__version__.split(".")[:2])
    return [
        "-std=c++20" if version >= (2, 10) else "-std=c++17",
        *("-O2", "-DNDEBUG", "-w", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}",
        *("-isystem", str(root / "include"), f"-L{root / 'lib'}", "-ltorch_cpu", "-lc10"),
    ]


def _key() -> str:
    """Returns the adapter's name in the cache. It depends on the build of torch, not on its location."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES))
    digest.update(
        f"{torch.version.git_version} {torch._C._GLIBCXX_USE_CXX11_ABI} {os.uname().machine}".encode()
    )
    digest.update(os.confstr("CS_GNU_LIBC_VERSION").encode())  # type: ignore[union-attr]
    return f"torch-{torch.__version__}-{digest.hexdigest()[:16]}"


def _cache() -> Path:
    """Returns the cache folder.

    Code is loaded from it, so the fallback in the shared /tmp must be accessible only to this user.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("KERNSPAN_CACHE") or os.path.join(home, "kernspan"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK) or (folder / f"{_key()}.so").exists():
            return folder
    except OSError:
        pass
    folder = Path(tempfile.gettempdir(), f"kernspan-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unavailable(f"{folder} is open to other users; set KERNSPAN_CACHE")
    return folder


def _compiler() -> list[str]:
    named = shlex.split(os.environ.get("CXX", ""))
    for command in [named] if named else [["c++"], ["g++"], ["clang++"]]:
        if found := shutil.which(command[0]):
            return [found, *command[1:]]
    raise Unavailable(
        f"CXX names {named[0]}, which was not found" if named else "there is no C++ compiler; set CXX"
    )


def _compile(library: Path) -> None:
    """Compiles the adapter, or raises Unavailable.

    A failure is saved in a log whose first line is the command. The same command is not tried again until the
    compiler changes.
    """
    partial, log = library.with_suffix(".part"), library.with_suffix(".log")
    command = [*_compiler(), str(SOURCES[0]), *_flags(), "-o", str(partial)]
    heading = f"{shlex.join(command)} # {os.stat(command[0]).st_mtime_ns}\n"
    if not log.exists() or not log.read_text(errors="replace").startswith(heading):
        if os.environ.get("KERNSPAN_QUIET") != "1" and sys.stderr is not None:
            print(
                f"kernspan: compiling the adapter for torch {torch.__version__} (first use only)",
                file=sys.stderr,
            )
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        result = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=BUILD_TIMEOUT_S,
            check=False,
        )
        if result.returncode == 0 and partial.exists():
            partial.replace(library)
            log.unlink(missing_ok=True)
            return
        # Only a compile error would happen again. A killed compiler or a full disk may not.
        is_permanent = b"error:" in result.stderr and not any(
            word in result.stderr for word in (b"Killed", b"No space")
        )
        log.write_bytes((heading.encode() if is_permanent else b"") + result.stderr)
    raise Unavailable(f"the adapter did not compile; see {log}, and delete it to try again")


def _library() -> Path:
    library = _cache() / f"{_key()}.so"
    if not library.exists():
        with open(library.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                _compile(library)
    return library


def _apply_formula(name: bytes, shapes: bytes, work: Any) -> None:
    operator = name.decode(errors="replace")
    try:
        if operator in _formulas.registered and shapes:
            work[0], work[1] = _formulas.as_work(_formulas.registered[operator](json.loads(shapes)))
    except Exception as error:
        _recorder.warn_once(f"The formula for {operator} was not used: it raised {type(error).__name__}.")


_formula = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int64))(
    _apply_formula
)


def start() -> ctypes.PyDLL | None:
    """Loads and starts the adapter. If that fails, it warns the user and returns None."""
    try:
        adapter = ctypes.PyDLL(str(_library()))
    except (Unavailable, OSError, ValueError, subprocess.TimeoutExpired) as error:
        _recorder.warn_once(
            f"PyTorch's operators are not recorded, so they are derived from call stacks: {error}. "
            "Steps, modules and memory are recorded; shapes and FLOPs are not."
        )
        return None
    adapter.kernspan_adapter_start()
    _formulas.on_operator_formula.append(lambda: adapter.kernspan_adapter_use_formula(_formula))
    if any(isinstance(what, str) for what in _formulas.registered):
        adapter.kernspan_adapter_use_formula(_formula)
    return adapter
