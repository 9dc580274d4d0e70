"""Formula text to terms: patsy's grammar, with R's `.`, `^`, `...` and backticks."""

import math
import re
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import patsy

from scopstats.arrays import Ints
from scopstats.errors import ScopError
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Atom, Column, Expression, columns_of, is_lagged
from scopstats.formula.expressions import BACKTICKED, STRING, Scope, compile_atom
from scopstats.formula.lags import each_lag
from scopstats.formula.response import Response, left_side, split_at
from scopstats.formula.terms import Term
from scopstats.undocumented import Operator, ParseNode, parse_formula

_CARET = Operator("^", 2, 500)  # binds as tightly as patsy's `**`
_NUMBERED = re.compile(r"(.*?)(\d+)")
_OFFSET = re.compile(r"offset\s*\((.*)\)", re.DOTALL)
_STRATA = re.compile(r"strata\s*\((.*)\)", re.DOTALL)
_ALWAYS_INTERCEPT = "Every model has an intercept, so this cannot be used. Remove it."


class FormulaError(ScopError):
    """An error that already shows its place in the formula."""


class Power(NamedTuple):
    """`(a + b + ...)**k`, whose products are too many to list."""

    atoms: Ints
    exponent: int
    removed: frozenset[Term] = frozenset()


class Formula(NamedTuple):
    response: Response
    terms: Ints
    powers: tuple[Power, ...]  # only their main effects are in `terms`


class Parser:
    """Reads a formula and the term lists that go with it, numbering their atoms."""

    def __init__(
        self, scope: Scope, squares: bool, reserved: Collection[Hashable] = ()
    ) -> None:
        self.scope, self.squares = scope, squares
        self._reserved = set(reserved)  # the columns that `.` leaves out
        self._response: tuple[Hashable, ...] = ()
        self._numbers: dict[Atom, int] = {}
        self._offsets: list[Atom] = []
        self._powers: list[Power] = []
        self.removed: list[Ints] = []  # the products that follow a minus
        self._text, self._streams, self._kind = "", False, ""

    @property
    def atoms(self) -> list[Atom]:
        return list(self._numbers)

    def formula(self, text: str, streams: bool = False) -> Formula:
        """If `streams`, a large power in the outermost sum is left unexpanded."""
        text, absorbed = _split_at_bar(text)
        tree = self._parse(text, "The formula")
        if len(tree.args) != 2:
            raise self._error("Name the response, as in 'y ~ a + b'.", tree.origin)
        left, right = tree.args
        with self._at(left.origin):
            if left.type != "PYTHON_EXPR":
                raise ScopError(
                    "The left side must be one response. Put arithmetic inside I(), "
                    "and a name with symbols in `backticks`."
                )
            response = left_side(self._source(left), partial(self._single, node=left))
        columns = columns_of(response.parts)
        keys = (
            self.scope.lag_keys.values() if any(map(is_lagged, response.parts)) else ()
        )
        self._response = tuple(c for c in columns if c not in keys)
        self._kind = response.kind
        self._own_columns = [
            p.name for p in response.parts[-2:] if isinstance(p, Column)
        ]
        response = response._replace(groupings=self._groupings(right, absorbed))
        self._reserved.update(columns, columns_of(response.group_atoms))
        self._streams = streams
        terms = self._right_side(right)
        self._streams = False
        response = response._replace(offsets=tuple(self._offsets))
        return Formula(response, terms, tuple(self._powers))

    def _groupings(
        self, right: ParseNode, absorbed: str | None
    ) -> tuple[tuple[Atom, ...], ...]:
        """They are read first, so that `.` can leave them out."""
        if self._kind == "Surv":
            if absorbed is not None:
                raise ScopError("A Cox model has no fixed effects. Write + strata(g).")
            strata = []
            for _, node in self._chain(right):
                if found := _STRATA.fullmatch(self._source(node)):
                    with self._at(node.origin):
                        strata += [
                            self._single(t, node) for t in split_at(",", found[1])
                        ]
            return (tuple(dict.fromkeys(strata)),) if strata else ()
        texts = [] if absorbed is None else split_at("+", absorbed)
        crossings = [[each.strip() for each in split_at("^:", text)] for text in texts]
        if not all(map(all, crossings)):
            raise ScopError("After the |, name the fixed effects: y ~ x | firm + year.")
        return tuple(
            dict.fromkeys(
                tuple(compile_atom(text, self.scope)[0] for text in crossing)
                for crossing in crossings
            )
        )

    def term_list(self, text: str, subject: str) -> Ints:
        """The terms of text with no response, such as `keep=`."""
        tree, self._kind = self._parse(text, subject), ""
        n_offsets = len(self._offsets)
        terms = self._right_side(tree.args[-1])
        if len(tree.args) == 2 or len(self._offsets) > n_offsets:
            raise self._error(f"{subject} takes terms only: 'a + b'.", tree.origin)
        return terms

    def _parse(self, text: str, subject: str) -> ParseNode:
        if not isinstance(text, str):
            raise ScopError(f"{subject} must be text, not {type(text).__name__}.")
        self._text = re.sub(r"[\n\r\t\f\v]", " ", text).strip() or "1"
        # Masks keep their length, so that patsy's positions hold for the user's text.
        masked = re.sub(
            f"{STRING}|({BACKTICKED}|!(?!=))|(%in%)",
            _masked,
            self._text,
        )
        whole = patsy.Origin(masked, 0, len(masked))
        try:
            return parse_formula(masked, extra_operators=[_CARET])
        except patsy.PatsyError as error:
            reason = error.message.replace("a noun", "a term")
            message = f"{subject} cannot be read: {reason}."
            raise self._error(message, error.origin or whole) from None
        except Exception as error:  # Python's tokenizer fails in many ways
            raise self._error(f"{subject} cannot be read.", whole) from error

    def _right_side(self, node: ParseNode) -> Ints:
        try:
            return self._sum(node, top=True)
        except RecursionError:
            message = "The formula is nested too deeply. Remove some parentheses."
            raise self._error(message, node.origin) from None

    def _error(self, message: str, origin: patsy.Origin) -> FormulaError:
        return FormulaError(message + self._underline(origin))

    def _underline(self, origin: patsy.Origin) -> str:
        start = max(0, origin.start - 35)
        shown = "".join(
            c if c.isprintable() else "?" for c in self._text[start : start + 80]
        )
        carets = " " * (origin.start - start) + "^" * max(origin.end - origin.start, 1)
        return f"\n    {shown}\n    {carets[:80]}"

    def _compile(self, text: str, node: ParseNode) -> tuple[Atom, int]:
        atom, power = compile_atom(text.strip(), self.scope)
        if isinstance(atom, Expression):
            atom = replace(atom, place=self._underline(node.origin))
        return atom, power

    def _single(self, text: str, node: ParseNode) -> Atom:
        """A response or an offset, in which a power is part of the atom."""
        atom, power = self._compile(text, node)
        return atom if power == 1 else self._compile(f"I(1 * {text})", node)[0]

    @contextmanager
    def _at(self, origin: patsy.Origin) -> Iterator[None]:
        try:
            yield
        except FormulaError:
            raise
        except ScopError as error:
            raise self._error(str(error), origin) from None

    def _source(self, node: ParseNode) -> str:
        """The text of an atom; empty for any other node."""
        origin = node.token.origin if node.type == "PYTHON_EXPR" else None
        return self._text[origin.start : origin.end] if origin else ""

    def _chain(self, node: ParseNode) -> list[tuple[str, ParseNode]]:
        """Of `+` and `-`, walked in a loop so that it may be of any length."""
        chain = []
        while node.type in ("+", "-") and len(node.args) == 2:
            chain.append((node.type, node.args[1]))
            node = node.args[0]
        chain.append((node.type, node.args[0]) if node.type in "+-" else ("+", node))
        return chain[::-1]

    def _sum(self, node: ParseNode, top: bool = False) -> Ints:
        chain = self._chain(node)
        parts: list[Ints] = []
        has_dot = False
        for i, (sign, operand) in enumerate(chain):
            with self._at(operand.origin):
                source = self._source(operand)
                if operand.type in ("ZERO", "ONE"):
                    if (sign == "-") == (operand.type == "ONE"):
                        raise ScopError(_ALWAYS_INTERCEPT)
                elif sign == "-" and i == 0:
                    raise ScopError("There is nothing to remove this from: '. - x'.")
                elif sign == "-":
                    parts = [self._remove(parts, operand, has_dot, top)]
                elif source == "...":
                    parts.append(self._run(chain[max(i - 1, 0) : i + 2]))
                elif top and (offset := _OFFSET.fullmatch(source)):
                    self._offsets.append(self._single(offset[1], operand))
                elif not (top and self._kind == "Surv" and _STRATA.fullmatch(source)):
                    parts.append(self._product(operand, top and self._streams))
                    has_dot = has_dot or self._has_dot(operand)
        with self._at(chain[-1][1].origin):
            return algebra.union(parts)

    def _has_dot(self, node: ParseNode) -> bool:
        pending = [node]
        while pending and self._source(pending[-1]) != ".":
            pending.extend(pending.pop().args)
        return bool(pending)

    def _remove(
        self, parts: list[Ints], node: ParseNode, has_dot: bool, top: bool
    ) -> Ints:
        if self._source(node) in map(str, self._response):
            return algebra.union(parts)
        removed = self._sum(node)
        self.removed.append(removed[algebra.degrees(removed) > 1])
        left = algebra.difference(algebra.union(parts), removed)
        main_effects = removed[algebra.degrees(removed) == 1, 0]
        remaining = [left.ravel()]
        if top:
            gone = (
                frozenset(map(algebra.as_tuple, removed))
                if self._powers
                else frozenset()
            )
            self._powers = [p._replace(removed=p.removed | gone) for p in self._powers]
            remaining += [power.atoms for power in self._powers]
        if has_dot and len(back := np.intersect1d(main_effects, np.hstack(remaining))):
            name = self.atoms[back[0]].label
            raise ScopError(
                f"This removes only the main effect; products would bring {name} "
                f"back. Remove it first: (. - {name})**2."
            )
        return left

    def _product(self, node: ParseNode, streams: bool = False) -> Ints:
        with self._at(node.origin):
            if node.type in ("+", "-"):
                return self._sum(node)
            if node.type == "PYTHON_EXPR":
                return self._atom(node)
            if node.type == "~":
                raise ScopError("A formula has only one ~.")
            if not node.args:
                raise ScopError("A number is not a term. Put arithmetic inside I().")
            is_nested = self._text.startswith("%in%", node.token.origin.start)
            if is_nested and re.match(r"c\s*\(|[\['\"]", self._source(node.args[1])):
                text = self._text[node.origin.start : node.origin.end]
                return self._compiled(f"I({text})", node)
            left = self._product(node.args[0])
            if node.type in ("**", "^"):
                exponent = self._exponent(node.args[1])
                if streams and left.shape[1] == 1 and _is_large(len(left), exponent):
                    self._powers.append(Power(left[:, 0], exponent))
                    return left
                return algebra.power(left, exponent, self.squares)
            right = self._product(node.args[1])
            if is_nested:
                return algebra.interaction(left, _all_atoms(right))
            if node.type == ":":
                return algebra.interaction(left, right)
            if node.type == "*":
                return algebra.union([left, right, algebra.interaction(left, right)])
            return algebra.union([left, algebra.interaction(_all_atoms(left), right)])

    def _exponent(self, node: ParseNode) -> int:
        text = node.token.extra if node.type in ("ONE", "NUMBER") else ""
        if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
            message = "A power must be a positive whole number; or write I(x**0.5)."
            raise self._error(message, node.origin)
        return int(text)

    def _atom(self, node: ParseNode) -> Ints:
        text = self._source(node)
        if text == ".":
            return self._main_effects(self.scope.columns.values())
        if text == "...":
            return self._run([])
        if _OFFSET.fullmatch(text):
            raise ScopError("An offset stands alone in the sum: y ~ a + offset(t).")
        return algebra.union([self._compiled(each, node) for each in each_lag(text)])

    def _compiled(self, text: str, node: ParseNode) -> Ints:
        atom, power = self._compile(text, node)
        is_response = self._response and set(self._response) <= set(atom.columns)
        if self._kind and isinstance(atom, Column):  # a start or a total may be a term
            is_response = atom.name in self._own_columns
        if is_response and not is_lagged(atom):
            raise ScopError("The response cannot be a predictor too. Remove it.")
        return algebra.from_tuples([(self._number(atom),) * power])

    def _number(self, atom: Atom) -> int:
        return self._numbers.setdefault(atom, len(self._numbers))

    def _main_effects(self, names: Collection[Hashable]) -> Ints:
        known, reserved = self._numbers, self._reserved
        numbers = [
            known.setdefault(Column(c), len(known)) for c in names if c not in reserved
        ]
        return np.array(numbers, dtype=np.int32).reshape(-1, 1)

    def _run(self, chain: list[tuple[str, ParseNode]]) -> Ints:
        """The columns that `first + ... + last` stands for."""
        texts = [self._source(node) for sign, node in chain[::2] if sign == "+"]
        ends = [compile_atom(t, self.scope)[0] for t in texts if t.strip(".")]
        names = [str(end.name) for end in ends if isinstance(end, Column)]
        if len(chain) != 3 or len(names) != 2:
            raise ScopError("Put ... between two columns: x1 + ... + x12.")
        first, last = (_NUMBERED.fullmatch(name) for name in names)
        if first and last and first[1] == last[1]:
            numbers = range(int(first[2]), int(last[2]) + 1)
            run = [
                self.scope.column(f"{first[1]}{number:0{len(first[2])}}")
                for number in numbers
            ]
        else:
            start, stop = map(list(self.scope.columns).index, names)
            run = list(self.scope.columns.values())[start : stop + 1]
        if not run:
            raise ScopError(f"{names[1]} comes before {names[0]}. Swap them.")
        return self._main_effects(run)


def _split_at_bar(text: str) -> tuple[str, str | None]:
    """The formula, and any fixed effects."""
    pieces = split_at("|", text) if isinstance(text, str) else []
    if len(pieces) == 2 and "~" in pieces[0]:
        return pieces[0], pieces[1]
    return text, None


def _masked(found: re.Match[str]) -> str:
    """What patsy cannot read, as a name or as the operator that it stands for."""
    if found[1]:
        return "_" * len(found[0])
    return ":   " if found[2] else found[0]


def _all_atoms(terms: Ints) -> Ints:
    """The one term in which other terms are nested."""
    return algebra.atoms_in(terms).astype(np.int32)[None, :]


def _is_large(n_atoms: int, exponent: int) -> bool:
    algebra.check_size(0, exponent)
    return math.comb(n_atoms, exponent) > 20_000
