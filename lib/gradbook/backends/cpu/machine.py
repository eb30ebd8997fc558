"""This processor: its vector registers, and machine code for it, kept on disk."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import platformdirs
from llvmlite import binding as llvm

DIGEST_BYTES = 32
_engines: list[Any] = []  # they own the code's memory


class Processor(NamedTuple):
    """What LLVM calls it, and what a kernel must know of it."""

    triple: str
    name: str
    features: str
    vector_bytes: int
    registers: int


@cache
def processor() -> Processor:
    """This one. As with Numba, NUMBA_CPU_NAME=haswell holds the code to AVX2."""
    triple = llvm.get_process_triple()
    if not triple.startswith("x86"):  # every 64-bit Arm has NEON
        return Processor(triple, "generic", "", 16, 32)
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return Processor(triple, name, "", 16 if name == "generic" else 32, 16)
    has = llvm.get_host_cpu_features()
    shape = (64, 32) if has.get("avx512f") else (32 if has.get("avx") else 16, 16)
    return Processor(triple, llvm.get_host_cpu_name(), has.flatten(), *shape)


def function(kind: str, write: Callable[[], str]) -> int:
    """The address of the function `kernel`, whose LLVM text `write` would return."""
    key = hashlib.sha256(f"{kind} {processor()} {_sources()}".encode()).hexdigest()
    path = folder() / key[:32]
    if not (code := _read(path)):
        code = target().emit_object(optimized(write()))
        with suppress(OSError):  # then the next process compiles it again
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_stored(path, code))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return engine.get_function_address("kernel")


def folder() -> Path:
    """Where machine code is kept. It may be deleted at any time."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("gradbook")) / "kernels"


def target() -> Any:
    """LLVM's code generator for this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features, *_ = processor()
    # These models of addressing are the ones that Numba chooses.
    reloc = "static" if triple.startswith("x86") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(
        name, features, 3, reloc, "jitdefault", jit=True
    )


def optimized(text: str) -> Any:
    """The module, after LLVM's passes. Its loops are already as we want them."""
    module, options = llvm.parse_assembly(text), llvm.create_pipeline_tuning_options(2)
    module.triple, module.data_layout = processor().triple, str(target().target_data)
    module.verify()
    options.loop_vectorization = options.loop_unrolling = False
    passes = llvm.create_pass_builder(target(), options)
    passes.getModulePassManager().run(module, passes)
    return module


def _read(path: Path) -> bytes:
    """Nothing, unless it is whole and has its own name: other code would crash."""
    with suppress(OSError):
        stored = path.read_bytes()
        if stored == _stored(path, code := stored[DIGEST_BYTES:]):
            return code
    return b""


def _stored(path: Path, code: bytes) -> bytes:
    return _digest(path.name.encode() + code) + code


def _digest(code: bytes) -> bytes:
    return hashlib.sha256(code).digest()


@cache
def _sources() -> str:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return llvmlite.__version__ + _digest(b"".join(map(Path.read_bytes, files))).hex()
