"""Ways to keep a statement the same from call to call, so that it is built, compiled and planned once."""

from enum import StrEnum
from typing import Any, LiteralString

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    column,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB


def rows_for(table: Table, *names: str) -> Select[Any]:
    """Selects the list of dicts bound as `rows`, typed like those columns of `table`."""
    typed = (column(name, table.c[name].type) for name in names)
    rows = func.jsonb_to_recordset(bindparam("rows", type_=JSONB)).table_valued(*typed)
    return select(rows.render_derived(name="given", with_types=True))


def any_of(name: str) -> Any:
    """For `column == any_of("ids")`."""
    values: BindParameter[Any] = bindparam(name, type_=ARRAY(Text))
    return any_(values)


def fixed(value: StrEnum | LiteralString | int) -> ColumnElement[Any]:
    """One of our own constants, written into the SQL, so that Postgres can plan the statement once."""
    return literal_column(f"'{value}'" if isinstance(value, str) else str(value))
