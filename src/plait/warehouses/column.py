"""A column's name and type, with dbt's Column API. An engine subclasses it to name its own types."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from msgspec import Struct

from plait.diagnostics import error

_SIZED_TYPE = re.compile(r"([^(]+)\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")


class Column(Struct, dict=True):
    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: Any = None
    numeric_scale: Any = None

    TYPE_LABELS: ClassVar[Mapping[str, str]] = {"STRING": "TEXT"}
    QUOTE: ClassVar[str] = '"'
    STRINGS: ClassVar[frozenset[str]] = frozenset({"text", "character varying", "character", "varchar"})
    DECIMALS: ClassVar[frozenset[str]] = frozenset({"numeric", "decimal"})
    FLOATS: ClassVar[frozenset[str]] = frozenset({"real", "float", "float4", "float8", "double", "double precision"})
    INTEGERS: ClassVar[frozenset[str]] = frozenset(
        {"smallint", "integer", "bigint", "int2", "int4", "int8"}
        | {"smallserial", "serial", "bigserial", "serial2", "serial4", "serial8"}
    )

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return cls.TYPE_LABELS.get(dtype.upper(), dtype)

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Self:
        return cls(name, cls.translate_type(label_or_dtype))

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        """Split a type such as `numeric(10,2)` into its name and sizes. Any other spelling is kept whole."""
        sized = _SIZED_TYPE.fullmatch(raw_data_type)
        if sized is None:
            return cls(name, raw_data_type)
        dtype, first, second = sized.groups()
        return cls(name, dtype, int(first)) if second is None else cls(name, dtype, None, int(first), int(second))

    @classmethod
    def from_result(cls, name: str, dtype: str) -> Self:
        """A column of a query's result, as it would be described if the query were a table."""
        return cls.from_description(name, dtype)

    @classmethod
    def string_type(cls, size: int) -> str:
        return f"character varying({size})"

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        mark = self.QUOTE
        return f"{mark}{str(self.column).replace(mark, mark + mark)}{mark}"

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    @property
    def expanded_data_type(self) -> str:
        """The type to use in DDL. Engines give it exactly, where `data_type` keeps dbt's approximations."""
        is_unbounded = not self.char_size and self.dtype.lower() in ("text", "varchar", "character varying")
        return self.dtype if is_unbounded else self.data_type

    def is_string(self) -> bool:
        return self.dtype.lower() in self.STRINGS

    def is_integer(self) -> bool:
        return self.dtype.lower() in self.INTEGERS

    def is_float(self) -> bool:
        return self.dtype.lower() in self.FLOATS

    def is_numeric(self) -> bool:
        return self.dtype.lower() in self.DECIMALS

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        if not self.is_string():
            raise error("column", f"The column {self.column} is of type {self.dtype}, so it has no string size.")
        # dbt reports text of no fixed length as 256 characters.
        return 256 if self.dtype == "text" or self.char_size is None else int(self.char_size)

    def can_expand_to(self, other_column: "Column") -> bool:
        return self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"
