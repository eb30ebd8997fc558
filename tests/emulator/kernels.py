"""Build a kernel's CUDA source for the CPU."""

import ctypes
import hashlib
import os
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from emulator import EmulatorError

HERE = Path(__file__).resolve().parent
HEADERS = sorted(HERE.glob("include/**/*.*"))
_edition = hashlib.sha256(b"".join(h.read_bytes() for h in HEADERS)).hexdigest()[:12]
CACHE = HERE.parents[1] / "_build" / "emulator" / _edition
CUPY_HEADERS = metadata.distribution("cupy-cuda12x").locate_file("cupy/_core/include")
COMPILE = ["g++", "-std=c++17", "-O1", "-w", "-fPIC", "-U_FORTIFY_SOURCE"]
COMPILE += [
    "-fpermissive",
    "-fmax-errors=2",
    f"-I{CACHE}",
    f"-I{HERE / 'include'}",
    f"-I{CUPY_HEADERS}",
]

# A block that looks at the barrier's counter lets the others run.
INSTRUCTIONS = {
    "red.release": "atomicAdd(count, 1u);",
    "ld.acquire": "let_blocks_run(), seen = *count;",
}

_compiling = []


def watch_compiler(compiler):
    """The driver is shown only machine code, so note the source on its way there."""
    with_nvrtc = compiler._compile_with_cache_cuda

    def noting_the_source(source, *arguments, **options):
        _compiling.append(source)
        try:
            return with_nvrtc(source, *arguments, **options)
        finally:
            _compiling.pop()

    compiler._compile_with_cache_cuda = noting_the_source


def source_being_loaded():
    return _compiling[-1]


def build(source):
    """The path of a shared library made from this C++."""
    name = hashlib.sha256(source.encode()).hexdigest()[:20]
    return _make(f"{name}.so", "-shared", "-x", "c++", "-", source=source)


def _make(name, *options, source=""):
    target = CACHE / name
    if not target.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = CACHE / f"{name}.{os.getpid()}"  # processes share the cache
        command = [*COMPILE, *options, "-o", draft]
        run = subprocess.run(command, input=source, capture_output=True, text=True)
        if run.returncode:
            raise EmulatorError(f"this kernel cannot be emulated:\n{run.stderr[:3000]}")
        draft.replace(target)
    return target


@cache
def _prepare():
    _make("on_cpu.h.gch", "-x", "c++-header", HERE / "include/on_cpu.h")
    threads = build((HERE / "threads.cpp").read_text("utf-8"))
    return ctypes.CDLL(threads, ctypes.RTLD_GLOBAL)


class Function:
    """One kernel of a module."""

    def __init__(self, source, name):
        _prepare()
        dynamic = r"extern __shared__ (\w+) (\w+)\[\];"
        source = re.sub(dynamic, r"#define \2 ((\1*)dynamic_shared)", source)
        for instruction, equal in INSTRUCTIONS.items():
            source = re.sub(rf'asm volatile\("{instruction}.*', equal, source)
        self.has_static_memory, self.shared_limit = "__shared__" in source, 48 * 1024
        whole = f'#include "on_cpu.h"\n{source}\nEXPORT_KERNEL({name})'
        library, sizes = ctypes.CDLL(build(whole)), (ctypes.c_int * 256)()
        self.sizes, self.run = sizes[: library.argument_sizes(sizes)], library.run_grid
        self.run.restype = ctypes.c_bool

    def bind(self, shape, address):
        """A launch, with its own copy of the arguments whose addresses are given."""
        pointers = (ctypes.c_void_p * len(self.sizes)).from_address(address)
        values = map(ctypes.string_at, pointers, self.sizes)
        arguments = (ctypes.c_char_p * len(self.sizes))(*values)

        def launch():
            if not self.run((ctypes.c_uint * 8)(*shape), arguments):
                raise EmulatorError("this kernel would hang: its blocks wait for ever")

        return launch
