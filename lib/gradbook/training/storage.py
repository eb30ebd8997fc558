"""Save and load networks as safetensors files, which hold numbers and never code."""

import json
import os
from pathlib import Path
from typing import Any

from gradbook.adaptive import OPTIMIZERS
from gradbook.arrays import Array, to_host
from gradbook.backends.devices import chosen, to_device
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import SCHEDULES, Rate
from gradbook.parameters import parameter_count
from gradbook.support import inputs, overrides
from gradbook.support.files import write_atomically

FORMAT_VERSION = 1
FIRST_THETA = "optimizer.first_theta"


def save(
    path: str | os.PathLike[str], net: Network, optimizer: Optimizer | None = None
) -> None:
    """Write the network, and the optimizer if training is to continue.

    An existing file is replaced only once the new one is complete. The library's
    schedules are stored. A function of your own is not: give it to `load` again.
    A subclass is refused, since a file holds no code and it would come back changed.
    """
    from safetensors.numpy import save as serialize

    net.require_chain("save", any_objective=True)
    if type(net) is not Network or overrides.on_instance(net):
        raise ValueError(
            f"this {type(net).__name__} has code of your own, which a file cannot "
            "hold. To save its weights alone, make plain = Network(**net.settings()), "
            "set plain.theta.flat = net.theta.flat, and save that."
        )
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: no folder {path.parent}")
    tensors, size = net.theta.named(), len(net.theta.flat)
    header: dict[str, Any] = {"version": FORMAT_VERSION, "network": net.settings()}
    if optimizer is not None:
        header["optimizer"] = _describe(optimizer)
        tensors |= {f"optimizer.{name}": a for name, a in optimizer.state.items()}
        if (first := optimizer.first_theta) is not None and len(first) == size:
            tensors[FIRST_THETA] = first.astype(net.dtype, copy=False)
    tensors = {name: to_host(tensor) for name, tensor in tensors.items()}
    text = json.dumps(header)
    _restore(json.loads(text), tensors, None, "cpu")  # never write what would not load
    write_atomically(path, serialize(tensors, metadata={"gradbook": text}))


def load(
    path: str | os.PathLike[str], *, lr: Rate | None = None, device: str = "cpu"
) -> tuple[Network, Optimizer | None]:
    """Read what `save` wrote. The optimizer is None if none was saved.

    Args:
        lr: A rate in place of the saved one. To continue training that had a
            function of your own for its rate, pass that function.
        device: Where to put them, whichever device they were saved from.
    """
    from safetensors import SafetensorError, safe_open

    device = chosen(device)
    if not Path(path).is_file():
        raise FileNotFoundError(f"cannot load {path}: there is no such file")
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if "gradbook" not in metadata:
                raise ValueError("it is a safetensors file, but not from gradbook.save")
            header = json.loads(metadata["gradbook"])
            if header["version"] != FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {header['version']}, and this gradbook "
                    f"reads version {FORMAT_VERSION}; upgrade gradbook"
                )
            names = file.keys()
            return _restore(header, {k: file.get_tensor(k) for k in names}, lr, device)
    except (SafetensorError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(
            f"cannot load {path}: it is damaged, or not a saved network ({error!r})"
        ) from error
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error


def _describe(optimizer: Optimizer) -> dict[str, Any]:
    kind = type(optimizer).__name__
    if OPTIMIZERS.get(kind) is not type(optimizer):
        raise ValueError(f"only {', '.join(OPTIMIZERS)} can be saved, not {kind}")
    if own := overrides.on_instance(optimizer):
        raise ValueError(f"a file cannot hold this optimizer's own {min(own)}")
    return {
        "kind": kind,
        "lr": None if callable(optimizer.lr) else float(optimizer.lr),
        "schedule": _describe_rate(optimizer.lr) if callable(optimizer.lr) else None,
        "settings": {k: float(getattr(optimizer, k)) for k in optimizer.setting_names},
        "steps": optimizer.steps,
        "epochs": optimizer.epochs,
    }


def _describe_rate(lr: Any) -> Any:
    """A number, a schedule's arguments, or None for any other function."""
    if SCHEDULES.get(type(lr).__name__) is not type(lr):
        return None if callable(lr) else lr
    arguments = {name: _describe_rate(value) for name, value in vars(lr).items()}
    if None in arguments.values():
        return None
    return {"kind": type(lr).__name__, "arguments": arguments}


def _restore_rate(saved: dict[str, Any]) -> Rate:
    lr, schedule = saved["lr"], saved.get("schedule")  # older files have no such key
    if schedule is None:
        return _missing_schedule if lr is None else lr
    try:
        return _restore_schedule(schedule)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"its schedule is damaged, or from a newer gradbook ({error!r}); "
            "to load the rest, give a rate, as in gradbook.load(path, lr=schedule)"
        ) from error


def _restore_schedule(saved: dict[str, Any]) -> Rate:
    kind = inputs.choice(saved["kind"], SCHEDULES, "kind")
    arguments = {
        name: _restore_schedule(value) if isinstance(value, dict) else value
        for name, value in {**saved["arguments"]}.items()
    }
    return kind(**arguments)


def _restore(
    header: dict[str, Any], tensors: dict[str, Array], lr: Rate | None, device: str
) -> tuple[Network, Optimizer | None]:
    # Count first, so that a small damaged file cannot claim a huge network.
    stored = sum(tensor.size for tensor in tensors.values())
    if parameter_count(header["network"]["sizes"]) > stored:
        raise ValueError("it holds fewer numbers than its layers need")
    net = Network(**header["network"], init="zeros", device=device)
    for name, view in net.theta.named().items():
        view[...] = to_device(_tensor(tensors, name, like=view), device)
    if "optimizer" not in header:
        return net, None

    saved = header["optimizer"]
    if lr is None:
        lr = _restore_rate(saved)
    kind = inputs.choice(saved["kind"], OPTIMIZERS, "the optimizer")
    optimizer = kind(lr, **saved["settings"])
    optimizer.steps = inputs.whole_number(saved["steps"], "steps", 0)
    optimizer.epochs = inputs.whole_number(saved["epochs"], "epochs", 0)
    if optimizer.steps:
        for name in optimizer.state_names:
            state = _tensor(tensors, f"optimizer.{name}", like=net.theta.flat)
            optimizer.state[name] = to_device(state.copy(), device)
    if FIRST_THETA in tensors:  # older files have none
        optimizer.first_theta = _tensor(tensors, FIRST_THETA, like=net.theta.flat)
    return net, optimizer


def _tensor(tensors: dict[str, Array], name: str, like: Array) -> Array:
    tensor = inputs.numbers(tensors[name], name)
    if (tensor.shape, tensor.dtype) != (like.shape, like.dtype):
        raise ValueError(
            f"{name} is {tensor.dtype} of shape {tensor.shape}, but the network "
            f"needs {like.dtype} of shape {like.shape}"
        )
    return tensor


def _missing_schedule(step: int) -> float:
    raise ValueError(
        "this optimizer's rate was a function, which a file cannot hold; "
        "pass it again, as in gradbook.load(path, lr=schedule)"
    )
