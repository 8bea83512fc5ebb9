"""Teach numba the operations of `lanes`. You need this file only to add an operation.

numba compiles through LLVM, whose vector types are portable: the same instructions become SSE, AVX or
NEON. Each function here writes the LLVM instructions for the function of the same name in `lanes`.
None of them needs an instruction that only some of those processors have.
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

LANES = 16
HALF_LANES = LANES // 2
FEW_LANES = 4

_INT = ir.IntType(32)
_LONG = ir.IntType(64)
_INTS = ir.VectorType(_INT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_ALLOW_FUSING = ("contract",)  # a multiplication and an addition may become one instruction


class _LanesType(types.Type):
    """Sixteen numbers of one `element` type."""

    def __init__(self, element: Any) -> None:
        super().__init__(name=f"Lanes({element})")
        self.element = element


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        element = manager.lookup(numba_type.element).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(element, LANES))


FLOAT_LANES = _LanesType(types.float32)
INT16_LANES = _LanesType(types.int16)
INT32_LANES = _LanesType(types.int32)
NOTHING = types.void


def lanes_of_array(array: Any, *_: Any) -> Any:
    """The type of what is loaded from an array."""
    return INT16_LANES if array.dtype == types.uint8 else _LanesType(array.dtype)


class Call(NamedTuple):
    """One use of an operation in a kernel that is being compiled. Arguments go by their position."""

    context: Any  # numba's
    builder: Any  # LLVM's; each of its methods appends an instruction
    signature: Any
    arguments: Any

    @property
    def vector_type(self) -> Any:
        """LLVM's type for the result."""
        return self.context.get_value_type(self.signature.return_type)

    @property
    def gives_floats(self) -> bool:
        return self.signature.return_type == FLOAT_LANES

    def cast(self, position: int, numba_type: Any) -> Any:
        given_type = self.signature.args[position]
        return self.context.cast(self.builder, self.arguments[position], given_type, numba_type)

    def lanes(self, position: int) -> Any:
        """An argument as a vector. A plain number is copied into every lane."""
        if isinstance(self.signature.args[position], _LanesType):
            return self.arguments[position]
        number = self.cast(position, self.signature.return_type.element)
        in_first_lane = self.builder.insert_element(self.vector_type(None), number, _INT(0))
        return self.builder.shuffle_vector(in_first_lane, in_first_lane, _INTS(None))

    def address(self, array: int = 0, offset: int = 1, stride: int = 1) -> Any:
        """Where the argument `offset` points in the argument `array`. It counts `stride` elements."""
        make_array = self.context.make_array(self.signature.args[array])
        start = make_array(self.context, self.builder, self.arguments[array]).data
        index = self.cast(offset, types.intp)
        return self.builder.gep(start, [self.builder.mul(index, index.type(stride), flags=["nsw"])])


Emitter = Callable[[Call], Any]


def compiled_as[Function: Callable[..., object]](
    emit: Emitter, gives: Any = FLOAT_LANES
) -> Callable[[Function], Function]:
    """Where a kernel calls the decorated function, compile the instructions that `emit` writes.

    `gives` is the type of the result, or a function that finds it from the types of the arguments.
    """

    def register(function: Function) -> Function:
        @wraps(function)  # numba reads the names of the parameters
        def result_type(*argument_types: Any) -> Any:
            return gives if isinstance(gives, types.Type) else gives(*argument_types)

        type_callable(function)(lambda context: result_type)
        _lower(function, [types.Any] * len(signature(function).parameters), emit)
        return function

    return register


def _lower(function: Callable[..., Any], argument_types: list[Any], emit: Emitter) -> None:
    lower_builtin(function, *argument_types)(lambda *details: emit(Call(*details)))


def _define_operators(operators: list[Callable[..., Any]], emit: Emitter) -> None:
    """Define binary operators for lanes of one type, and for lanes with a plain number on either side."""

    def result_type(left: Any, right: Any) -> Any:
        kinds = {side for side in (left, right) if isinstance(side, _LanesType)}
        return kinds.pop() if len(kinds) == 1 else None

    for python_operator in operators:
        type_callable(python_operator)(lambda context: result_type)
        _lower(python_operator, [_LanesType, _LanesType], emit)
        _lower(python_operator, [_LanesType, types.Number], emit)
        _lower(python_operator, [types.Number, _LanesType], emit)


def _arithmetic(instruction: str) -> Emitter:
    """LLVM's instructions for floats have the same names as those for integers, after an "f"."""

    def emit(call: Call) -> Any:
        if call.gives_floats:
            return getattr(call.builder, f"f{instruction}")(call.lanes(0), call.lanes(1), flags=_ALLOW_FUSING)
        return getattr(call.builder, instruction)(call.lanes(0), call.lanes(1))

    return emit


def _divide(call: Call) -> Any:
    return call.builder.fdiv(call.lanes(0), call.lanes(1))


def _greater(call: Call) -> Any:
    builder = call.builder
    if call.gives_floats:
        return builder.uitofp(builder.fcmp_ordered(">", call.lanes(0), call.lanes(1)), call.vector_type)
    return builder.zext(builder.icmp_signed(">", call.lanes(0), call.lanes(1)), call.vector_type)


_define_operators([operator.add, operator.iadd], _arithmetic("add"))
_define_operators([operator.sub, operator.isub], _arithmetic("sub"))
_define_operators([operator.mul, operator.imul], _arithmetic("mul"))
_define_operators([operator.truediv], _divide)
_define_operators([operator.gt], _greater)


def zeros(call: Call) -> Any:
    return call.vector_type(None)


def as_floats(call: Call) -> Any:
    return call.builder.sitofp(call.lanes(0), call.vector_type)


def as_indices(call: Call) -> Any:
    return call.builder.fptosi(call.lanes(0), call.vector_type)


def nearest(call: Call) -> Any:
    return _llvm_function(call, "rint")


def multiply_add(call: Call) -> Any:
    return _llvm_function(call, "fmuladd")


def _llvm_function(call: Call, name: str) -> Any:
    arguments = [call.lanes(position) for position in range(len(call.arguments))]
    function_type = ir.FunctionType(call.vector_type, [call.vector_type] * len(arguments))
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
    if call.signature.args[0].dtype == types.uint8:
        return call.builder.zext(_read_vector(call.builder, call.address(), _BYTES), call.vector_type)
    return _read_vector(call.builder, call.address(), call.vector_type)


def store(call: Call) -> None:
    _write_vector(call.builder, call.address(), call.lanes(2))


def load_row(call: Call) -> Any:
    return _read_vector(call.builder, call.address(stride=LANES), call.vector_type)


def store_row(call: Call) -> None:
    _write_vector(call.builder, call.address(stride=LANES), call.lanes(2))


def load_halves(call: Call) -> Any:
    half_type = ir.VectorType(ir.FloatType(), HALF_LANES)
    halves = [_read_vector(call.builder, call.address(offset=position), half_type) for position in (1, 2)]
    return call.builder.shuffle_vector(*halves, _INTS(list(range(LANES))))


def _read_vector(builder: Any, address: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=1)


def _write_vector(builder: Any, address: Any, values: Any) -> None:
    builder.store(values, builder.bitcast(address, values.type.as_pointer()), align=1)


def gather_few(call: Call) -> Any:
    return gather(call, FEW_LANES)


def gather(call: Call, lane_count: int = LANES) -> Any:
    builder = call.builder
    start = call.address()
    indices = call.address(array=2, offset=3, stride=LANES)
    found = _BYTES(None)
    for lane in range(lane_count):
        index = builder.load(builder.gep(indices, [_INT(lane)]))
        element = builder.load(builder.gep(start, [builder.zext(index, _LONG)]))
        found = builder.insert_element(found, element, _INT(lane))
    return builder.zext(found, call.vector_type)
