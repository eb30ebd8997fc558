"""Numbers, loops and matrices that write LLVM instructions in place of computing.

A kernel is a Python function of these. It runs once, and each `+` adds an instruction
to the machine code. So a loop over `span` is a loop in that code, and any other loop is
unrolled. Integers are single, and every float is a vector that fills one register.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from gradbook.backends.cpu.machine import processor

BYTE, SMALL, INDEX = ir.IntType(8), ir.IntType(32), ir.IntType(64)
SIGNATURE = ir.FunctionType(INDEX, [INDEX, INDEX])
FIELDS = 5  # that describe a matrix: its address, its shape and its strides


class Writing(NamedTuple):
    """The kernel that is being written."""

    code: Any
    dtype: np.dtype[Any]
    lanes: int  # floats in a vector


_writing: ContextVar[Writing] = ContextVar("writing")
now = _writing.get


def lanes_for(dtype: Any) -> int:
    """How many of these fit in a register."""
    return processor().vector_bytes // np.dtype(dtype).itemsize


def write(body: Callable[..., Any], dtype: Any, kinds: Sequence[Any]) -> str:
    """LLVM's text for `body(t, *matrices)`, given the type of each matrix."""
    function = ir.Function(ir.Module(), SIGNATURE, "kernel")
    code = ir.IRBuilder(function.append_basic_block())
    _writing.set(Writing(code, np.dtype(dtype), lanes_for(dtype)))
    table, t = map(Value, function.args)
    matrices = [Matrix(table + 8 * FIELDS * k, kind) for k, kind in enumerate(kinds)]
    status = body(t, *matrices)
    finish(status or 0)
    return str(function.module)


def finish(status: Any) -> None:
    """Return from the kernel."""
    now().code.ret(index(status).ir)


def _arithmetic(for_floats: str, for_integers: str, swap: bool = False) -> Any:
    def operation(self: "Value", other: Any) -> "Value":
        pair = [self.ir, self.like(other).ir][:: -1 if swap else 1]
        if not self.is_float:
            return Value(getattr(now().code, for_integers)(*pair))
        return Value(getattr(now().code, for_floats)(*pair, flags=["contract"]))

    return operation


def _comparison(sign: str) -> Any:
    def compare(self: "Value", other: Any) -> "Value":
        code = now().code
        test = code.fcmp_ordered if self.is_float else code.icmp_signed
        return Value(test(sign, self.ir, self.like(other).ir))

    return compare


class Value:
    """What the kernel will have in a register."""

    def __init__(self, value: Any) -> None:
        self._ir = value
        self.is_float = value.type == _vector_of(now().dtype)

    @property
    def ir(self) -> Any:
        return self._ir

    def like(self, x: Any) -> "Value":
        """x in this one's type."""
        if self.is_float:
            return floats(x)
        return x if isinstance(x, Value) else Value(ir.Constant(self._ir.type, x))

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = (_arithmetic("fsub", "sub", swap) for swap in (False, True))
    __truediv__, __rtruediv__ = (
        _arithmetic("fdiv", "", swap) for swap in (False, True)
    )
    __floordiv__, __lshift__, __rshift__ = (
        _arithmetic("", name) for name in ("udiv", "shl", "ashr")
    )
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")

    def __neg__(self) -> "Value":
        return Value(now().code.fneg(self.ir))

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self)

    def __bool__(self) -> bool:
        raise TypeError("a kernel's values are not known yet: use where() or when()")

    def bits(self) -> "Value":
        """Floats seen as integers, or back again."""
        dtype = now().dtype
        other = _vector_of(np.dtype(f"i{dtype.itemsize}") if self.is_float else dtype)
        return Value(now().code.bitcast(self.ir, other))


class Variable(Value):
    """A value that a loop can change."""

    def __init__(self, first: Value) -> None:
        super().__init__(first.ir)
        with now().code.goto_entry_block():
            self.place = now().code.alloca(first.ir.type)
        self.set(first)

    @property
    def ir(self) -> Any:
        return now().code.load(self.place)

    def set(self, value: Value) -> None:
        now().code.store(value.ir, self.place)

    def __iadd__(self, more: Any) -> "Variable":  # type: ignore[misc]
        self.set(self + more)
        return self


def index(n: Any) -> Value:
    """An integer."""
    return n if isinstance(n, Value) else Value(INDEX(n))


def floats(x: Any) -> Value:
    """A vector, from a number, from integers or from a comparison."""
    code, kind = now().code, _vector_of(now().dtype)
    if not isinstance(x, Value):
        return Value(ir.Constant(kind, float(x)))
    if x.is_float:
        return x
    whole = x.ir if isinstance(x.ir.type, ir.VectorType) else _spread(x.ir)
    return Value(_converted(whole, "b" if whole.type.element.width == 1 else "i", code))


def where(condition: Value, x: Any, y: Any) -> Value:
    """As in NumPy. One of x and y may be a plain number."""
    x, y = (x, x.like(y)) if isinstance(x, Value) else (y.like(x), y)
    return Value(now().code.select(condition.ir, x.ir, y.ir))


def maximum(x: Value, y: Any) -> Value:
    """NaN if x is."""
    return where(x < y, y, x)


def minimum(x: Value, y: Any) -> Value:
    """NaN if x is."""
    return where(x > y, y, x)


def intrinsic(name: str, *values: Value) -> Value:
    """One of LLVM's functions of vectors."""
    kind = values[0].ir.type
    return Value(call(f"llvm.{name}.{_suffix(kind)}", kind, *(x.ir for x in values)))


def call(name: str, result: Any, *arguments: Any) -> Any:
    """Any of LLVM's own functions."""
    module, kind = (
        now().code.module,
        ir.FunctionType(result, [a.type for a in arguments]),
    )
    function = module.globals.get(name) or ir.Function(module, kind, name)
    return now().code.call(function, arguments)


def shuffle(x: Value, y: Value, places: Sequence[int]) -> Value:
    """These lanes, of x's followed by y's."""
    chosen = ir.Constant(ir.VectorType(SMALL, len(places)), list(places))
    return Value(now().code.shuffle_vector(x.ir, y.ir, chosen))


def when(condition: Value) -> Any:
    """`with when(...)` is the kernel's `if`."""
    return now().code.if_then(condition.ir)


def span(start: Any, stop: Any, step: int = 1) -> Iterator[Value]:
    """The kernel's `range`."""
    code, i = now().code, Variable(index(start))
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    code.cbranch((i < stop).ir, body, after)
    code.position_at_end(body)
    yield Value(i.ir)
    i += step
    code.branch(test)
    code.position_at_end(after)


class Lanes(NamedTuple):
    """A vector's worth of columns, or fewer."""

    start: Any
    count: Value | None = None  # type: ignore[assignment]

    def mask(self) -> Value:
        """Which of the lanes are in use."""
        numbers = ir.Constant(ir.VectorType(SMALL, now().lanes), [*range(now().lanes)])
        count = now().lanes if self.count is None else self.count
        return Value(numbers) < Value(_spread(now().code.trunc(index(count).ir, SMALL)))


def across(columns: Value) -> Iterator[Lanes]:
    """A loop over whole vectors, and then over what is left."""
    whole = columns // now().lanes * now().lanes
    for j in span(0, whole, now().lanes):
        yield Lanes(j)
    with when(whole < columns):
        yield Lanes(whole, columns - whole)


class Matrix:
    """A NumPy array that the kernel will be given.

    `m[i, j]` is one entry, in every lane unless it is an index. `m[i, Lanes(j)]` is a
    vector of entries, for which the columns must be adjacent in memory.
    """

    def __init__(self, description: Value, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.address, self.rows, self.columns, self.down, self.right = (
            Value(now().code.load(pointer(description + 8 * k, INDEX)))
            for k in range(FIELDS)
        )

    def part(self, top: Any, left: Any, rows: Value, columns: Value) -> "Matrix":
        """A block of it, from this corner."""
        block = copy.copy(self)
        block.address += self.down * top + self.right * left
        block.rows, block.columns = rows, columns
        return block

    def row_offset(self, i: Any) -> Value:
        """In bytes."""
        return self.down * i

    def place(self, i: Any, j: Any, kind: Any = None) -> Any:
        """A pointer to an entry, or to a vector of them."""
        code, is_vector = now().code, isinstance(j, Lanes)
        along = index(j.start) * self.dtype.itemsize if is_vector else self.right * j
        row = code.gep(pointer(self.address, BYTE), [self.row_offset(i).ir])
        kind = kind or (_vector_of if is_vector else _type_of)(self.dtype)
        return code.bitcast(code.gep(row, [along.ir]), kind.as_pointer())

    def index(self, i: Any, j: Any) -> Value:
        """One entry of a matrix of int64."""
        return Value(now().code.load(self.place(i, j)))

    def __getitem__(self, at: tuple[Any, Any]) -> Value:
        code, place, (_, j) = now().code, self.place(*at), at
        if not isinstance(j, Lanes):
            loaded = _spread(code.load(place, align=1))
        elif j.count is None:
            loaded = code.load(place, align=1)
        else:
            kind = _vector_of(self.dtype)
            name, zeros = (
                f"llvm.masked.load.{_suffix(kind)}.p0",
                ir.Constant(kind, None),
            )
            loaded = call(name, kind, place, SMALL(1), j.mask().ir, zeros)
        return Value(_converted(loaded, self.dtype.kind, code))

    def __setitem__(self, at: tuple[Any, Any], value: Value) -> None:
        code, place, (_, j), x = now().code, self.place(*at), at, value.ir
        if not isinstance(j, Lanes):
            code.store(code.extract_element(x, SMALL(0)), place, align=1)
        elif j.count is None:
            code.store(x, place, align=1)
        else:
            name = f"llvm.masked.store.{_suffix(x.type)}.p0"
            call(name, ir.VoidType(), x, place, SMALL(1), j.mask().ir)

    def prefetch(self, i: Any, j: Any) -> None:
        """Ask for an entry to be brought near. It need not exist."""
        read, second_cache, data = SMALL(0), SMALL(2), SMALL(1)
        place = self.place(i, j, BYTE)
        call("llvm.prefetch.p0", ir.VoidType(), place, read, second_cache, data)


def pointer(address: Value, kind: Any) -> Any:
    """An integer as the place of something of this type."""
    return now().code.inttoptr(address.ir, kind.as_pointer())


def _type_of(dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f":
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(8 * dtype.itemsize)


def _vector_of(dtype: np.dtype[Any]) -> Any:
    return ir.VectorType(_type_of(dtype), now().lanes)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _spread(single: Any) -> Any:
    empty = Value(ir.Constant(ir.VectorType(single.type, now().lanes), None))
    first = Value(now().code.insert_element(empty.ir, single, SMALL(0)))
    return shuffle(first, empty, [0] * now().lanes).ir


def _converted(vector: Any, kind: str, code: Any) -> Any:
    """As the kernel's floats, from a NumPy kind."""
    resize = code.fpext if now().dtype.itemsize == 8 else code.fptrunc
    convert = {"f": resize, "i": code.sitofp}.get(kind, code.uitofp)
    return convert(vector, _vector_of(now().dtype))
