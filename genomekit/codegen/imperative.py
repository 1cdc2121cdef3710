"""Variables, loops, arrays and constant tables in the syntax of an imperative language."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import ClassVar, NamedTuple

from genomekit.codegen.source import Expression, InfixBackend
from genomekit.model.arrays import FloatArray, IntArray

INDENT = "    "
_NUMBERS_PER_LINE, _INDEXES_PER_LINE = 4, 16


class ArrayVariable(NamedTuple):
    """A one-dimensional array in the generated source."""

    name: str
    size: int

    def list_elements(self) -> list[Expression]:
        """Return an expression for each element."""
        return [Expression(f"{self.name}[{index}]") for index in range(self.size)]


class ImperativeBackend(InfixBackend):
    """Appends statements to `lines`, and collects the definitions that they use."""

    DECLARATION: ClassVar[str]
    """The first assignment of `value` to `name`."""
    LOOP: ClassVar[str]
    """The first line of a loop of `index` from 0 up to `count`."""
    LOOP_END: ClassVar[str]
    """The last line of a loop, or "" if there is none."""
    BRACKETS: ClassVar[str]
    """The two characters around an array literal."""
    EMPTY_ARRAY: ClassVar[str]
    """The declaration of the array `name` with `size` elements, without initial values."""
    HOISTS_ARRAYS: ClassVar[bool] = False
    """Whether `EMPTY_ARRAY` goes among the definitions, so that a call does not allocate it."""
    TABLE: ClassVar[str]
    """The definition of the constant array `name` from `literal`. Its dimensions are available as
    `shape`, as in `[2][3]`, and as `commas`, of which there is one between any two."""
    INDEX_TABLE: ClassVar[str]
    """The same for integers."""
    HELPERS: ClassVar[dict[str, str]]
    """The source of each function that the templates call, by name."""

    def __init__(self) -> None:
        super().__init__()
        self._declared_names: set[str] = set()
        self._definitions: list[str] = []

    def assign_variable(self, name: str, value: Expression) -> Expression:
        template = self.ASSIGNMENT if name in self._declared_names else self.DECLARATION
        self._declared_names.add(name)
        self.lines.append(template.format(name=name, value=value.text))
        return Expression(name)

    def list_definitions(self) -> list[str]:
        """Return the source of the helper functions and the arrays that `lines` use."""
        body = "\n".join(self.lines)
        helpers = [source for name, source in self.HELPERS.items() if f"{name}(" in body]
        return helpers + self._definitions

    def assign_element(self, element: str, value: Expression) -> None:
        """Append the assignment of `value` to the existing array element `element`."""
        self.lines.append(self.ASSIGNMENT.format(name=element, value=value.text))

    @contextmanager
    def write_loop(self, index: str, count: int | str) -> Iterator[None]:
        """Make the lines that the block appends the body of a loop of `index` up to `count`."""
        self.lines.append(self.LOOP.format(index=index, count=count))
        start, outer_names = len(self.lines), self._declared_names.copy()
        yield
        self._declared_names = outer_names
        self.lines[start:] = [INDENT + line for line in self.lines[start:]]
        if self.LOOP_END:
            self.lines.append(self.LOOP_END)

    def declare_array(self, name: str, size: int) -> ArrayVariable:
        """Declare the array `name` of `size` elements, whose initial values are unspecified."""
        declarations = self._definitions if self.HOISTS_ARRAYS else self.lines
        declarations.append(self.EMPTY_ARRAY.format(name=name, size=size))
        return ArrayVariable(name, size)

    def define_table(self, name: str, values: FloatArray | IntArray) -> str:
        """Define the constant array `name` with `values`, and return `name`."""
        template = self.TABLE if values.dtype.kind == "f" else self.INDEX_TABLE
        shape, commas = "".join(f"[{size}]" for size in values.shape), "," * (values.ndim - 1)
        literal = self._format_literal(values)
        self._definitions.append(
            template.format(name=name, shape=shape, commas=commas, literal=literal)
        )
        return name

    def format_numbers(self, values: FloatArray | IntArray) -> Iterable[str]:
        """Return the literal of each element of the finite vector `values`."""
        return map(repr, values.tolist())

    def _format_literal(self, values: FloatArray | IntArray) -> str:
        if values.ndim > 1:
            rows = ",\n".join(map(self._format_literal, values))
            return textwrap.indent(f"\n{rows}\n", INDENT).join(self.BRACKETS)
        length = _NUMBERS_PER_LINE if values.dtype.kind == "f" else _INDEXES_PER_LINE
        lines = batched(self.format_numbers(values), length, strict=False)
        return ",\n ".join(map(", ".join, lines)).join(self.BRACKETS)
