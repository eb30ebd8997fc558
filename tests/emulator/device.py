"""The CUDA calls that CuPy makes, under CuPy's names for them."""

import ctypes
import itertools
import math
import sys
import time
from collections import Counter

import numpy as np
from cupy_backends.cuda.api import runtime

from emulator import EmulatorError, kernels

NAME = "emulated GPU"
CUDA_VERSION = 12090
MOST_DYNAMIC_MEMORY = 8
ATTRIBUTES = {
    75: 7,  # compute capability, major
    76: 5,  # and minor
    runtime.cudaDevAttrMaxThreadsPerBlock: 1024,
    runtime.cudaDevAttrWarpSize: 32,
    runtime.cudaDevAttrMultiProcessorCount: 40,
    runtime.cudaDevAttrCooperativeLaunch: 1,
    runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin: 64 * 1024,
}

CALLS = {}
counts = Counter()  # of the work done, in graphs too: "kernel", "product", "to host"...
streams_used = set()  # work on one stream is in order; on two, a GPU could race
capacity = 4 * 2**30
blocks, pinned, captures, graphs, events = {}, {}, {}, {}, {}
handles = itertools.count(16)


def call(function):
    CALLS[function.__name__] = function
    return function


def queue(stream, kind, work):
    """Do the work now, or keep it for the graph that the stream is capturing."""
    if stream in captures:
        captures[stream].append((kind, work))
    else:
        refuse_in_capture(f"a {kind} on another stream")
        counts[kind] += 1
        streams_used.add(stream)
        work()


def refuse_in_capture(what):
    if captures:
        raise EmulatorError(f"{what} is not allowed while a graph is being captured")


# The device

CALLS |= dict.fromkeys(["_ensure_context", "setDevice"], lambda *_: None)
CALLS |= dict.fromkeys(["driverGetVersion", "runtimeGetVersion"], lambda: CUDA_VERSION)
CALLS |= {"getDevice": lambda: 0, "getDeviceCount": lambda: 1}
CALLS["getDeviceProperties"] = lambda device: {"name": NAME.encode(), "warpSize": 32}


@call
def deviceGetAttribute(attribute, device):
    if attribute not in ATTRIBUTES:
        raise runtime.CUDARuntimeError(1)  # cudaErrorInvalidValue
    return ATTRIBUTES[attribute]


# Memory


def allocate(size, owner):
    block = np.full(size + 512, 0xFF, "uint8")  # NaN, as a float of any width
    address = -(-block.ctypes.data // 512) * 512
    owner[address] = block
    return address


def on_device(address):
    return any(start <= address < start + len(b) - 512 for start, b in blocks.items())


@call
def malloc(size):
    if sys.modules["cupy"].cuda.get_current_stream().ptr in captures:
        refuse_in_capture("an allocation, which the memory pool would later reuse,")
    if size + sum(map(len, blocks.values())) > capacity:
        raise runtime.CUDARuntimeError(2)  # cudaErrorMemoryAllocation
    return allocate(size, blocks)


runtime.memGetInfo = lambda: (capacity - sum(map(len, blocks.values())), capacity)
CALLS["hostAlloc"] = lambda size, flags: allocate(size, pinned)
CALLS["free"], CALLS["freeHost"] = blocks.pop, pinned.pop
CALLS["pointerGetMemoryType"] = lambda address: 0  # no array of the user's is pinned


@call
def memcpyAsync(target, source, size, kind, stream):
    way = "within device"
    if not (on_device(target) and on_device(source)):
        way = "to device" if on_device(target) else "to host"
        refuse_in_capture(f"a transfer {way}")
    queue(stream, way, lambda: ctypes.memmove(target, source, size))


@call
def memsetAsync(address, value, size, stream):
    queue(stream, "fill", lambda: ctypes.memset(address, value, size))


CALLS["memcpy"] = lambda *arguments: memcpyAsync(*arguments, 0)
CALLS["memset"] = lambda *arguments: memsetAsync(*arguments, 0)


# Streams and events. Work is done as it is queued, so there is never any to wait for.


def wait(*_):
    refuse_in_capture("waiting for the device")
    counts["wait"] += 1


for kind in ("device", "stream", "event"):
    CALLS[f"{kind}Synchronize"] = wait
for kind in ("stream", "event"):
    CALLS[f"{kind}Create"] = CALLS[f"{kind}CreateWithFlags"] = lambda *_: next(handles)
    CALLS[f"{kind}Destroy"] = lambda handle: None
CALLS["streamCreateWithPriority"] = lambda *_: next(handles)
CALLS["eventQuery"] = lambda event: 0
CALLS["eventRecord"] = lambda event, stream: events.update({event: time.perf_counter()})
CALLS["eventElapsedTime"] = lambda start, end: 1e3 * (events[end] - events[start])


# Graphs


@call
def streamBeginCapture(stream, *_):
    refuse_in_capture("a second capture")
    captures[stream] = []


@call
def streamEndCapture(stream):
    graphs[graph := next(handles)] = captures.pop(stream)
    return graph


@call
def graphLaunch(graph, stream):
    counts["graph"] += 1
    for kind, work in graphs[graph]:
        queue(stream, kind, work)


CALLS["streamIsCapturing"] = lambda stream: stream in captures
CALLS["graphInstantiate"] = lambda graph: graph
CALLS["graphDestroy"] = CALLS["graphExecDestroy"] = lambda graph: None


# Kernels

sources, functions = {}, {}


@call
def moduleLoadData(cubin):
    sources[module := next(handles)] = kernels.source_being_loaded()
    return module


@call
def moduleGetFunction(module, name):
    functions[function := next(handles)] = kernels.Function(sources[module], name)
    return function


@call
def funcSetAttribute(function, attribute, value):
    most = ATTRIBUTES[runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin]
    if attribute != MOST_DYNAMIC_MEMORY or value > most:
        raise EmulatorError(f"a kernel's attribute {attribute} cannot be {value}")
    functions[function].shared_limit = value


@call
def launchKernel(function, *launch, together=False):
    grid, block, (shared, stream, arguments) = launch[:3], launch[3:6], launch[6:9]
    if min(grid + block) < 1 or math.prod(block) > 1024 or max(grid[1:]) > 65535:
        raise EmulatorError(
            f"no GPU can launch a grid of {grid} with blocks of {block}"
        )
    if shared > functions[function].shared_limit:
        raise EmulatorError(f"this kernel may not have {shared} bytes of shared memory")
    shape = *grid, *block, shared, together
    queue(stream, "kernel", functions[function].bind(shape, arguments))


@call
def launchCooperativeKernel(function, *launch):
    if math.prod(launch[:3]) > ATTRIBUTES[runtime.cudaDevAttrMultiProcessorCount]:
        raise EmulatorError("only one block for each multiprocessor is sure to fit")
    if functions[function].has_static_memory:
        raise EmulatorError("static shared memory is not emulated for blocks together")
    counts["cooperative"] += 1
    launchKernel(function, *launch, together=True)


# CuPy asks before a cooperative launch, and shrinks a grid that is too large.
CALLS["occupancyMaxActiveBlocksPerMultiprocessor"] = lambda *_: 1000
CALLS["moduleUnload"] = lambda module: None
