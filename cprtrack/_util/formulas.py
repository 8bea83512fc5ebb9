"""Arithmetic on a table's columns, as a user writes it. A formula is never run as code."""

import ast
import operator
from collections.abc import Mapping

import numpy as np

from cprtrack.errors import InputError

MAX_CHARACTERS = 300
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_ALLOWED = (ast.BinOp, ast.UnaryOp, ast.USub, ast.Name, ast.Load, ast.Constant, *_OPERATORS)


def parse_formula(text: str) -> ast.expr:
    refusal = InputError(
        f"{text[:MAX_CHARACTERS]!r} is not a formula; write up to {MAX_CHARACTERS} characters of "
        "columns' names, numbers, brackets and + - * /"
    )
    if len(text) > MAX_CHARACTERS:
        raise refusal
    try:
        formula = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise refusal from None
    for node in ast.walk(formula):
        is_other_constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
        if is_other_constant or not isinstance(node, _ALLOWED):
            raise refusal
    return formula


def names_in(formula: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(formula) if isinstance(node, ast.Name)]


def evaluate(formula: ast.expr, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The result is NaN wherever it divides by 0."""
    match formula:
        case ast.Name(name):
            return columns[name]
        case ast.Constant(number):
            return np.array(number, float)
        case ast.UnaryOp(_, operand):
            return -evaluate(operand, columns)
    assert isinstance(formula, ast.BinOp)
    with np.errstate(all="ignore"):
        values = _OPERATORS[type(formula.op)](
            evaluate(formula.left, columns), evaluate(formula.right, columns)
        )
    return np.where(np.isfinite(values), values, np.nan)
