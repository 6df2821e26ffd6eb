"""The arithmetic of cut rules. Rule text is parsed and walked here; it never reaches `eval`."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

Formula = Callable[[Mapping[str, float]], float]

MAX_LENGTH = 500

_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt,
    "log": math.log,
    "fabs": math.fabs,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # on floats, so that a tower of powers overflows at once
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


@cache
def parse(text: str) -> Formula:
    """Turn text into a function of its variables. Raise ValueError if it is not arithmetic."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than the limit of {MAX_LENGTH} characters")
    try:
        return _formula(ast.parse(" ".join(text.split()), mode="eval").body)
    except (SyntaxError, OverflowError, RecursionError, MemoryError):
        raise ValueError(f"is not a formula: {text!r}") from None


def _formula(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(value=int() | float() as value):
            number = float(value)
            return lambda _: number
        case ast.Name(id=name):
            return lambda variables: variables[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _applied(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _applied(_OPERATORS[type(op)], left, right)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
            return _applied(_FUNCTIONS[name], argument)
        case ast.BoolOp(op=op, values=values):
            return _joined(all if isinstance(op, ast.And) else any, list(map(_formula, values)))
        case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as op, right=right) if all(
            isinstance(side, ast.Compare | ast.IfExp)
            or isinstance(getattr(side, "op", None), ast.BitAnd | ast.BitOr)
            for side in (left, right)
        ):
            return _joined(
                all if isinstance(op, ast.BitAnd) else any, [_formula(left), _formula(right)]
            )
        case ast.IfExp(test=test, body=body, orelse=orelse):
            condition, first, second = map(_formula, (test, body, orelse))
            return lambda variables: (first if condition(variables) else second)(variables)
        case ast.Compare(
            left=left,
            ops=[ast.In() | ast.NotIn() as op],
            comparators=[ast.List(elts=values) | ast.Tuple(elts=values) | ast.Set(elts=values)],
        ):
            return _applied(lambda x, *among: (x in among) == isinstance(op, ast.In), left, *values)
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(
            type(op) in _OPERATORS for op in ops
        ):
            # The middle of a chain is built twice, so nested chains would take exponential time.
            if any(isinstance(n, ast.Compare) for middle in rest[:-1] for n in ast.walk(middle)):
                raise ValueError("has a comparison in the middle of a chain; join them with and")
            links = zip(ops, [left, *rest], rest, strict=False)
            return _joined(all, [_applied(_OPERATORS[type(op)], a, b) for op, a, b in links])
    raise ValueError(
        f"cannot contain {ast.unparse(node)!r}: use numbers, variables, + - * / // % **, "
        f"comparisons, in, and, or, not, if, else, {', '.join(_FUNCTIONS)}"
    )


def _applied(function: Callable[..., float], *nodes: ast.expr) -> Formula:
    arguments = [_formula(node) for node in nodes]
    return lambda variables: function(*(argument(variables) for argument in arguments))


def _joined(join: Callable[..., bool], parts: list[Formula]) -> Formula:
    return lambda variables: join(part(variables) for part in parts)
