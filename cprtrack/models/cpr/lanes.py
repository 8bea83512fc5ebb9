"""Sixteen float32 values that numba keeps in vector registers: one per restart.

numba does not vectorise loops this short by itself. The type maps to LLVM's portable vectors, so the
same source runs on SSE, AVX and NEON. Offsets count elements from the start of a C-contiguous array,
and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
Lanes = Any  # exists in compiled code only

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _operation(emit: Callable[..., Any]) -> Any:
    """An element-wise operation on two values, of which a plain number stands for 16 copies of itself."""

    def widen(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if kind == _LANES:
            return value
        first = builder.insert_element(
            _FLOATS(None), context.cast(builder, value, kind, types.float32), _INT(0)
        )
        return builder.shuffle_vector(first, first, _INTS(None))

    def typer(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(signature.args, values, strict=True)
            return emit(builder, *(widen(context, builder, kind, value) for kind, value in pairs))

        return _LANES(a, b), build

    return intrinsic(typer)


def _bind(operators: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    operation = _operation(emit)
    for python_operator in operators:
        overload(python_operator)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


_bind((operator.add, operator.iadd), lambda ir_, a, b: ir_.fadd(a, b, flags=["contract"]))
_bind((operator.sub, operator.isub), lambda ir_, a, b: ir_.fsub(a, b, flags=["contract"]))
_bind((operator.mul, operator.imul), lambda ir_, a, b: ir_.fmul(a, b, flags=["contract"]))
_bind((operator.truediv,), lambda ir_, a, b: ir_.fdiv(a, b))
_bind((operator.gt,), lambda ir_, a, b: ir_.uitofp(ir_.fcmp_ordered(">", a, b), _FLOATS))  # 1.0 or 0.0

# A NaN on the left gives the bound, so a clamped coordinate is always a safe index.
at_least = _operation(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))
at_most = _operation(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _load(builder: Any, address: Any, element: Any) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(element, WIDTH).as_pointer()), align=1)


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _FLOATS(None)


@intrinsic
def nearest(_: Any, value: Any) -> Any:
    """Round to whole numbers."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.rint.v16f32"), values)

    return _LANES(value), build


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 16 elements from `offset` on, of a float32 or uint8 array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = _load(
            builder, _address(context, builder, array, *values), context.get_data_type(array.dtype)
        )
        return loaded if array.dtype == types.float32 else builder.uitofp(loaded, _FLOATS)

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write 16 elements of a float32 array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=1)

    return types.void(array, types.intp, value), build


@intrinsic
def gather(_: Any, array: Any, offset: Any, index: Any) -> Any:
    """The elements at `offset + index` of a uint8 array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, array, *values[:2])
        spilled = cgutils.alloca_once(builder, _INTS)
        builder.store(builder.fptosi(values[2], _INTS), spilled)
        indices, found = (
            builder.bitcast(spilled, _INT.as_pointer()),
            ir.VectorType(ir.IntType(8), WIDTH)(None),
        )
        for lane in range(WIDTH):
            # An atomic load keeps the index in memory; taking it from the register is much slower.
            at = builder.load_atomic(builder.gep(indices, [_INT(lane)]), "monotonic", 4)
            element = builder.load(builder.gep(start, [builder.zext(at, ir.IntType(64))]))
            found = builder.insert_element(found, element, _INT(lane))
        return builder.uitofp(found, _FLOATS)

    return _LANES(array, types.intp, index), build


@intrinsic
def lookup(_: Any, array: Any, offset: Any, index: Any) -> Any:
    """The elements at `offset + index` of a float32 array, for indices from 0 to 31."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, array, *values[:2])
        whole = builder.fptosi(values[2], _INTS)
        within, halves = builder.and_(whole, _INTS([WIDTH - 1] * WIDTH)), []
        for half in (0, WIDTH):
            table, found = _load(builder, builder.gep(start, [_INT(half)]), ir.FloatType()), _FLOATS(None)
            for lane in range(WIDTH):  # LLVM recognises this as one permutation
                element = builder.extract_element(table, builder.extract_element(within, _INT(lane)))
                found = builder.insert_element(found, element, _INT(lane))
            halves.append(found)
        return builder.select(builder.icmp_signed("==", whole, within), *halves)

    return _LANES(array, types.intp, index), build
