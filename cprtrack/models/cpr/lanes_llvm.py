"""Teach numba the operations of `lanes`. You need this file only to add an operation.

numba compiles through LLVM, whose vector types are portable: the same instructions become SSE, AVX or
NEON. Each function here writes the LLVM instructions for the function of the same name in `lanes`.
"""

import operator
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16  # lanes

_BYTE = ir.IntType(8)
_INT = ir.IntType(32)
_LONG = ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, LANES)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ALLOW_FUSING = ("contract",)  # a multiplication and an addition may become one instruction


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()


class Call(NamedTuple):
    """One use of an operation in a kernel that is being compiled. Arguments go by their position."""

    context: Any  # numba's
    builder: Any  # LLVM's; each of its methods appends an instruction
    signature: Any
    arguments: Any

    def cast(self, position: int, numba_type: Any) -> Any:
        given_type = self.signature.args[position]
        return self.context.cast(self.builder, self.arguments[position], given_type, numba_type)

    def lanes(self, position: int) -> Any:
        """An argument as a vector. A plain number is copied into every lane."""
        if self.signature.args[position] == _LANES:
            return self.arguments[position]
        in_first_lane = self.builder.insert_element(
            _FLOATS(None), self.cast(position, types.float32), _INT(0)
        )
        return self.builder.shuffle_vector(in_first_lane, in_first_lane, _INTS(None))

    def address(self, stride: int = 1) -> Any:
        """Where the second argument points in the first, which is an array. It counts `stride` elements."""
        array = self.context.make_array(self.signature.args[0])(self.context, self.builder, self.arguments[0])
        index = self.cast(1, types.intp)
        return self.builder.gep(array.data, [self.builder.mul(index, index.type(stride), flags=["nsw"])])


Emitter = Callable[[Call], Any]


def compiled_as[Function: Callable[..., object]](
    emit: Emitter, returns_lanes: bool = True
) -> Callable[[Function], Function]:
    """Where a kernel calls the decorated function, compile the instructions that `emit` writes."""

    def register(function: Function) -> Function:
        @wraps(function)  # numba reads the names of the parameters
        def result_type(*argument_types: Any) -> Any:
            return _LANES if returns_lanes else types.void

        type_callable(function)(lambda context: result_type)
        _lower(function, [types.Any] * len(signature(function).parameters), emit)
        return function

    return register


def _lower(function: Callable[..., Any], argument_types: list[Any], emit: Emitter) -> None:
    lower_builtin(function, *argument_types)(lambda *details: emit(Call(*details)))


def _define_operators(operators: list[Callable[..., Any]], emit: Emitter) -> None:
    """Define binary operators for lanes, and for lanes with a plain number on either side."""

    def result_type(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    for python_operator in operators:
        type_callable(python_operator)(lambda context: result_type)
        _lower(python_operator, [_LanesType, _LanesType], emit)
        _lower(python_operator, [_LanesType, types.Number], emit)
        _lower(python_operator, [types.Number, _LanesType], emit)


def _add(call: Call) -> Any:
    return call.builder.fadd(call.lanes(0), call.lanes(1), flags=_ALLOW_FUSING)


def _subtract(call: Call) -> Any:
    return call.builder.fsub(call.lanes(0), call.lanes(1), flags=_ALLOW_FUSING)


def _multiply(call: Call) -> Any:
    return call.builder.fmul(call.lanes(0), call.lanes(1), flags=_ALLOW_FUSING)


def _divide(call: Call) -> Any:
    return call.builder.fdiv(call.lanes(0), call.lanes(1))


def _greater(call: Call) -> Any:
    is_greater = call.builder.fcmp_ordered(">", call.lanes(0), call.lanes(1))
    return call.builder.uitofp(is_greater, _FLOATS)


_define_operators([operator.add, operator.iadd], _add)
_define_operators([operator.sub, operator.isub], _subtract)
_define_operators([operator.mul, operator.imul], _multiply)
_define_operators([operator.truediv], _divide)
_define_operators([operator.gt], _greater)


def zeros(call: Call) -> Any:
    return _FLOATS(None)


def nearest(call: Call) -> Any:
    return _llvm_function(call, "rint")


def multiply_add(call: Call) -> Any:
    return _llvm_function(call, "fmuladd")


def _llvm_function(call: Call, name: str) -> Any:
    arguments = [call.lanes(position) for position in range(len(call.arguments))]
    function_type = ir.FunctionType(_FLOATS, [_FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(call.builder.module, function_type, f"llvm.{name}.v{LANES}f32")
    return call.builder.call(function, arguments)


def at_least(call: Call) -> Any:
    return _value_or_bound(call, ">")


def at_most(call: Call) -> Any:
    return _value_or_bound(call, "<")


def _value_or_bound(call: Call, comparison: str) -> Any:
    values = call.lanes(0)
    bound = call.lanes(1)
    is_within = call.builder.fcmp_ordered(comparison, values, bound)  # false for NaN
    return call.builder.select(is_within, values, bound)


def load(call: Call) -> Any:
    if call.signature.args[0].dtype == types.float32:
        return _read_vector(call.builder, call.address(), _FLOATS)
    return call.builder.uitofp(_read_vector(call.builder, call.address(), _BYTES), _FLOATS)


def store(call: Call) -> None:
    _write_vector(call.builder, call.address(), call.lanes(2))


def load_row(call: Call) -> Any:
    return _read_vector(call.builder, call.address(stride=LANES), _FLOATS)


def store_row(call: Call) -> None:
    _write_vector(call.builder, call.address(stride=LANES), call.lanes(2))


def _read_vector(builder: Any, address: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=1)


def _write_vector(builder: Any, address: Any, values: Any) -> None:
    builder.store(values, builder.bitcast(address, _FLOATS.as_pointer()), align=1)


def gather(call: Call) -> Any:
    builder = call.builder
    start = call.address()
    on_stack = cgutils.alloca_once(builder, _INTS)
    builder.store(builder.fptosi(call.lanes(2), _INTS), on_stack)
    indices = builder.bitcast(on_stack, _INT.as_pointer())
    found = _BYTES(None)
    for lane in range(LANES):
        # An atomic load keeps the index in memory. Taking it out of the register is much slower.
        index = builder.load_atomic(
            builder.gep(indices, [_INT(lane)]), "monotonic", align=_INT.width // _BYTE.width
        )
        element = builder.load(builder.gep(start, [builder.zext(index, _LONG)]))
        found = builder.insert_element(found, element, _INT(lane))
    return builder.uitofp(found, _FLOATS)


def lookup(call: Call) -> Any:
    """Look each index up in both halves of the table, and keep the answer from the right half."""
    builder = call.builder
    start = call.address()
    indices = builder.fptosi(call.lanes(2), _INTS)
    within_half = builder.and_(indices, _INTS([LANES - 1] * LANES))
    answers = []
    for half_start in (0, LANES):
        half = _read_vector(builder, builder.gep(start, [_INT(half_start)]), _FLOATS)
        answers.append(_permute(builder, half, within_half))
    is_in_first_half = builder.icmp_signed("==", indices, within_half)
    return builder.select(is_in_first_half, *answers)


def _permute(builder: Any, table: Any, indices: Any) -> Any:
    """`table[indices]`. LLVM recognises this loop as one instruction."""
    found = _FLOATS(None)
    for lane in range(LANES):
        element = builder.extract_element(table, builder.extract_element(indices, _INT(lane)))
        found = builder.insert_element(found, element, _INT(lane))
    return found
