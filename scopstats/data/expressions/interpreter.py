"""Computes an expression, and rewrites it so that it will always mean the same.

The rewritten source has a number in place of each summary of the training rows:
`x / x.max()` becomes `x / 5.0`, and `bs(x, df=4)` a spline with its knots.
"""

import ast
import builtins
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy.builtins

from scopstats.data.columns import is_text
from scopstats.data.expressions import operations
from scopstats.data.expressions.operations import as_column, gaps_in, in_days, on_rows
from scopstats.data.expressions.transforms import TRANSFORMS
from scopstats.data.expressions.vocabulary import (
    FUNCTIONS,
    METHODS,
    SEE_GAPS,
    owner_and_member,
)
from scopstats.undocumented import stateful_class

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_MOST_LITERALS = 10_000


class Argument(NamedTuple):
    """A column of the data, as an expression can use it."""

    usual: pd.Series  # numbers as floats, even if they came as text
    given: pd.Series
    as_text: Callable[[], pd.Series]  # for what needs the text of such numbers


class Value(NamedTuple):
    value: Any
    node: Any  # the rewritten syntax
    by_row: bool  # whether it comes from a column, and is no summary of one


class Interpreter:
    """Unless `learns`, the source is already fixed, and is only computed.

    Attributes
    ----------
    captured : the caller's objects that the rewritten source needs
    """

    def __init__(
        self, columns: Sequence[Argument], names: Mapping[str, Any], learns: bool
    ) -> None:
        self._columns = {f"_column{i}": each for i, each in enumerate(columns)}
        self._n_rows, self._learns = len(columns[0].usual), learns
        self.captured = dict(names)

    def compute(self, node: ast.AST) -> Value:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            raise ValueError("Define this as a function, and call that.")
        value, node, by_row = method(node)
        if by_row and (column := as_column(value, self._n_rows)) is not None:
            is_sequence = isinstance(node, ast.List | ast.Tuple)
            return Value(value if is_sequence else column, node, True)
        if isinstance(value, zip):  # as in dict(zip(levels, numbers))
            value = list(value)
        if not self._learns or _holds_columns(node):
            return Value(value, node, by_row)
        if (literal := _literal(value)) is not None:
            return Value(value, literal, False)
        if isinstance(value, pd.Series | np.ndarray):  # such as a table of counts
            value = value.to_dict() if isinstance(value, pd.Series) else value
            return Value(value, _literal(value) or self._keep(value), False)
        return Value(value, node, by_row)

    def _each(self, nodes: list[ast.expr]) -> list[Value]:
        """Arguments, with any `*summaries` spread out."""
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                many = self.compute(node.value).value
                many = many.values() if isinstance(many, dict) else many
                values += [Value(v, _literal(v) or self._keep(v), False) for v in many]
            else:
                values.append(self.compute(node))
        return values

    def _keep(self, value: Any) -> ast.Name:
        name = f"_value{len(self.captured)}"
        self.captured[name] = value
        return ast.Name(name)

    def _constant(self, node: ast.Constant) -> Value:
        return Value(node.value, node, False)

    def _name(self, node: ast.Name) -> Value:
        if node.id in self._columns:
            return Value(self._columns[node.id].usual, node, True)
        for names in (self.captured, FUNCTIONS, {"np": np}, vars(patsy.builtins)):
            if node.id in names:
                return Value(names[node.id], node, False)
        return Value(getattr(builtins, node.id), node, False)

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        parts = list(map(self.compute, node.elts))
        kind = tuple if isinstance(node, ast.Tuple) else list
        rewritten = (ast.Tuple if kind is tuple else ast.List)([p.node for p in parts])
        return Value(kind(p.value for p in parts), rewritten, _by_row(*parts))

    _tuple = _set = _list

    def _dict(self, node: Any) -> Value:
        keys, values = (self._list(ast.List(e)) for e in (node.keys, node.values))
        rewritten = ast.Dict(keys.node.elts, values.node.elts)
        pairs = dict(zip(keys.value, values.value, strict=True))
        return Value(pairs, rewritten, values.by_row)

    def _slice(self, node: ast.Slice) -> Value:
        ends = [
            end and self.compute(end) for end in (node.lower, node.upper, node.step)
        ]
        rewritten = ast.Slice(*(end and end.node for end in ends))
        return Value(slice(*(end and end.value for end in ends)), rewritten, False)

    def _subscript(self, node: ast.Subscript) -> Value:
        whole, key = self.compute(node.value), self.compute(node.slice)
        is_matrix = isinstance(whole.value, pd.DataFrame) and type(key.value) is tuple
        part = (whole.value.iloc if is_matrix else whole.value)[key.value]
        return Value(part, ast.Subscript(whole.node, key.node), _by_row(whole, key))

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        value, operand, by_row = self.compute(node.operand)
        if isinstance(node.op, ast.Invert):
            value = ~operations.as_flag(value)
        elif isinstance(node.op, ast.USub):
            value = operations.arithmetic(operator.mul, value, -1)
        return Value(value, ast.UnaryOp(node.op, operand), by_row)

    def _binop(self, node: ast.BinOp) -> Value:
        left, right = self.compute(node.left), self.compute(node.right)
        function = _ARITHMETIC[type(node.op)]
        value = operations.arithmetic(function, left.value, right.value)
        rewritten = ast.BinOp(left.node, node.op, right.node)
        return Value(value, rewritten, _by_row(left, right))

    def _compare(self, node: ast.Compare) -> Value:
        left, right = self.compute(node.left), self.compute(node.comparators[0])
        sides = self._compared(left, right), self._compared(right, left)
        value = operations.compare(_COMPARISONS[type(node.ops[0])], *sides)
        rewritten = ast.Compare(left.node, node.ops, [right.node])
        return Value(value, rewritten, _by_row(left, right))

    def _compared(self, side: Value, other: Value) -> Any:
        """Codes such as "01" stay text beside text."""
        column = self._column(side)
        if column and is_text(column.given) and side.value.dtype.kind == "f":
            return column.as_text() if _mentions_text(other.value) else side.value
        return side.value

    def _column(self, value: Value) -> Argument | None:
        return self._columns.get(getattr(value.node, "id", ""))

    def _attribute(self, node: ast.Attribute) -> Value:
        name = ast.unparse(node)
        for names in (self.captured, FUNCTIONS):
            if name in names:
                return Value(names[name], node, False)
        return self._member(node, None)

    def _call(self, node: ast.Call) -> Value:
        name = ast.unparse(node.func)
        if re.search(r"\b_column\d", name):
            return self._member(node.func, node)
        arguments = self._each(node.args)
        options = {str(each.arg): self.compute(each.value) for each in node.keywords}
        if name in TRANSFORMS and name not in self.captured:
            return self._transform(name, arguments, options)
        function = self.compute(node.func).value
        if not _by_row(*arguments, *options.values()):
            value = function(*_values(arguments), **_values(options))
            return Value(value, _call_node(node.func, arguments, options), False)
        if name.partition(".")[0] in self.captured or name in self.captured:
            return self._callers(name, function, arguments, options)
        inputs = _values(arguments)
        if name == "C":
            column = self._column(arguments[0])
            inputs[0] = column.given if column else inputs[0]
        elif name == "_text":
            inputs[0] = self._columns[arguments[0].node.id].as_text()
        elif name == "np.isin":
            inputs[0] = self._compared(*arguments[:2])
        elif name not in ("I", "_lag"):
            inputs = in_days(inputs)
        value = self._apply(name, function, inputs, _values(options))
        return Value(value, _call_node(node.func, arguments, options), True)

    def _member(self, path: Any, call: ast.Call | None) -> Value:
        """An attribute such as `x.dt.year`, or the call of one."""
        node, name = owner_and_member(path)
        owner, get = self.compute(node), operator.attrgetter(name)
        arguments = self._each(call.args if call else [])
        options = {
            str(each.arg): self.compute(each.value)
            for each in (call.keywords if call else [])
        }
        inputs = _values(arguments)
        subject = self._subject(name, owner, inputs)

        def member(of: Any, *inputs: Any, **options: Any) -> Any:
            if name == "isin":
                return operations.is_in(of, *inputs, **options)
            return get(of)(*inputs, **options) if call else get(of)

        value = self._apply(name, member, [subject, *inputs], _values(options))
        rewritten: ast.expr = owner.node
        for part in name.split("."):
            rewritten = ast.Attribute(rewritten, part)
        if call:
            rewritten = _call_node(rewritten, arguments, options)
        return Value(value, rewritten, _by_row(owner, *arguments, *options.values()))

    def _subject(self, method: str, owner: Value, inputs: list[Any]) -> Any:
        """What a method is applied to: the user's own values, where it needs them."""
        column = self._column(owner)
        if method == "isin":
            return self._compared(owner, Value(inputs, None, False))
        if method == "astype":
            if inputs and np.dtype(float) == inputs[0]:
                return operations.as_number(owner.value)
            return column.given if column and inputs else owner.value
        needs_text = method.partition(".")[0] == "str" or _mentions_text(inputs)
        if column and needs_text and column.usual.dtype.kind != "M":
            return column.as_text()
        return owner.value

    def _transform(
        self, name: str, arguments: list[Value], options: dict[str, Value]
    ) -> Value:
        """Learn from the rows that have values, and go on as the fixed form."""
        if "x" in options:
            arguments = [options.pop("x"), *arguments]
        learn, function = TRANSFORMS[name]
        columns = [each for each in arguments if each.by_row]
        numbers = [_floats(each.value) for each in columns]
        is_finite = np.isfinite(np.column_stack(numbers)).all(axis=1)
        others = in_days(_values(arguments[len(columns) :]))
        settings = {key: in_days(each.value) for key, each in options.items()}
        learnt = learn(*(x[is_finite] for x in numbers), *others, **settings)
        fixed = {key: Value(v, _literal(v), False) for key, v in learnt.items()}
        name = f"_{function.__name__}"
        value = self._apply(name, function, in_days(_values(columns)), learnt)
        return Value(value, _call_node(ast.Name(name), columns, fixed), True)

    def _callers(
        self, name: str, function: Any, inputs: list[Value], options: dict[str, Value]
    ) -> Value:
        """The caller's function may want dates or days, and codes or numbers. It
        gets the first of these readings on which it gives a result that varies."""
        if kind := stateful_class(function):
            transform = kind()
            complete = on_rows(in_days(_values(inputs)), self._complete(inputs))
            transform.memorize_chunk(*complete, **_values(options))
            transform.memorize_finish()
            name, function = self._keep(_Memorised(transform)).id, transform.transform
        self.captured.setdefault(name, function)
        results, errors = [], []
        for arguments in self._readings(inputs) if self._learns else [inputs]:
            try:
                value = self._apply(
                    name, function, _values(arguments), _values(options)
                )
            except Exception as error:
                errors.append(error)
                continue
            node = _call_node(ast.parse(name, mode="eval").body, arguments, options)
            results.append(Value(value, node, True))
            column = as_column(value, self._n_rows)
            if column is None or len(column.dropna().drop_duplicates()) > 1:
                return results[-1]
        if not results:
            raise errors[0]
        return results[0]

    def _complete(self, arguments: list[Value]) -> Any:
        return ~np.broadcast_to(gaps_in(_values(arguments)), self._n_rows)

    def _readings(self, arguments: list[Value]) -> list[list[Value]]:
        first, second = list(arguments), list(arguments)
        for i, argument in enumerate(arguments):
            column, kind = self._column(argument), _dtype_kind(argument.value)
            if kind in "mM":
                second[i] = self._wrapped("_number", argument)
            elif column and kind == "f" and is_text(column.given):
                has_zeros = column.as_text().str.match(r"0\d", na=False).any()
                (first if has_zeros else second)[i] = self._wrapped("_text", argument)
        is_same = all(map(operator.is_, first, second))
        return [first] if is_same else [first, second]

    def _wrapped(self, name: str, argument: Value) -> Value:
        return self.compute(ast.Call(ast.Name(name), [argument.node], []))

    def _apply(
        self, name: str, function: Any, inputs: list[Any], options: dict[str, Any]
    ) -> Any:
        """Most functions would make something of a gap: `x > 0` makes it False."""

        def on(rows: Any) -> Any:
            cut = {key: on_rows(value, rows) for key, value in options.items()}
            arguments = on_rows(inputs, rows)
            is_fixed_transform = name.startswith("_") and name in FUNCTIONS
            return function(
                *(map(_floats, arguments) if is_fixed_transform else arguments), **cut
            )

        if name.rpartition(".")[2] in SEE_GAPS:
            return function(*inputs, **options)
        gaps: Any = gaps_in([inputs, list(options.values())])
        if not np.any(gaps):
            return on(slice(None))
        result = on(~gaps)
        known = as_column(result, int((~gaps).sum()))
        if known is None:
            return result
        spread = operations.spread_over(known, gaps)
        if name in FUNCTIONS or name in METHODS:
            return spread
        try:  # one that looks at the row before must see all the rows
            whole = as_column(function(*inputs, **options), len(gaps))
        except Exception:
            return spread
        if whole is None:
            return spread
        compared = ~gaps & ~gaps_in(whole)
        is_moved = operations.differs(whole[compared], spread[compared]).any()
        return whole if is_moved else spread


class _Memorised:
    """One of the caller's own patsy transforms, once it has seen the training rows."""

    def __init__(self, transform: Any) -> None:
        self._transform = transform

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._transform.transform(*arguments, **options)


def _by_row(*values: Value) -> bool:
    return any(value.by_row for value in values)


def _values(arguments: Any) -> Any:
    if isinstance(arguments, dict):
        return {key: each.value for key, each in arguments.items()}
    return [each.value for each in arguments]


def _call_node(
    function: ast.expr, arguments: list[Value], options: dict[str, Value]
) -> ast.Call:
    keywords = [ast.keyword(key, each.node) for key, each in options.items()]
    return ast.Call(function, [each.node for each in arguments], keywords)


def _dtype_kind(value: Any) -> str:
    return value.dtype.kind if isinstance(value, pd.Series) else "O"


def _floats(column: Any) -> Any:
    return in_days(column).to_numpy(dtype=float, na_value=np.nan)


def _holds_columns(node: ast.AST) -> bool:
    is_collection = isinstance(node, ast.List | ast.Tuple | ast.Dict)
    return is_collection and bool(re.search(r"\b_column\d", ast.unparse(node)))


def _mentions_text(value: Any) -> bool:
    if isinstance(value, list | tuple | dict | np.ndarray):
        return any(map(_mentions_text, value))
    return isinstance(value, str)


def _literal(value: Any) -> ast.expr | None:
    """Syntax that gives the value with no help from the data or the caller."""
    if isinstance(value, operations.TIMES):
        is_date = pd.Series([value]).dtype.kind != "m"
        name = "_date" if is_date else "_duration"
        text = FUNCTIONS[name](value).isoformat()
        return ast.Call(ast.Name(name), [ast.Constant(text)], [])
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value != value:
        return ast.Attribute(ast.Name("np"), "nan")
    if value is None or isinstance(value, str | bool | int | float):
        # Parsed again, so that a negative number keeps its sign under a power.
        return ast.parse(ast.unparse(ast.Constant(value)), mode="eval").body
    if isinstance(value, np.ndarray | pd.Index):
        inner = _literal(np.asarray(value).tolist())
        return inner and ast.Call(ast.Attribute(ast.Name("np"), "array"), [inner], [])
    if isinstance(value, dict):
        keys, values = _literal(list(value)), _literal(list(value.values()))
        if isinstance(keys, ast.List) and isinstance(values, ast.List):
            return ast.Dict([*keys.elts], values.elts)
    if isinstance(value, list | tuple | set | range) and len(value) <= _MOST_LITERALS:
        parts: list[Any] = list(map(_literal, value))
        if None not in parts:
            return (ast.Tuple if isinstance(value, tuple) else ast.List)(parts)
    return None
