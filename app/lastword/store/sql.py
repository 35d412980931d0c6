"""Helpers for SQL. Most keep a statement the same from call to call, so that it is compiled and planned only once."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cache
from typing import Any, LiteralString, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    FromClause,
    Select,
    Table,
    TableClause,
    Text,
    TextClause,
    any_,
    bindparam,
    column,
    func,
    literal_column,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, Insert, insert
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

_DIALECT = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
T = TypeVar("T")

SCHEMA = "__[SCHEMA__none]."
"""In `account_text`, this becomes a further account's schema and a dot, or nothing for the first account."""


class _AccountText(TextClause):
    inherit_cache = True


@compiles(_AccountText)
def _compile_account_text(element: _AccountText, compiler: SQLCompiler, **options: Any) -> str:
    """`SCHEMA` is SQLAlchemy's own placeholder, which it fills in only if the connection has a schema to put there."""
    sql: str = compiler.visit_textclause(element, **options)  # type: ignore[no-untyped-call]
    return sql if compiler.schema_translate_map else sql.replace(SCHEMA, "")


@compiles(Table)
def _compile_table(element: Table, compiler: SQLCompiler, **options: Any) -> str:
    """SQLAlchemy leaves the schema out of a subquery in ON CONFLICT, which would then read the first account's rows."""
    if options.get("asfrom"):
        options["use_schema"] = True
    return compiler.visit_table(element, **options)  # type: ignore[no-untyped-call,no-any-return]


def schema_map(schema: str | None) -> dict[None, str] | None:
    """The `schema_translate_map` that sends statements to a further account's schema, or to the first account's."""
    return {None: schema} if schema else None


def account_text(sql: str) -> TextClause:
    """Raw SQL, which must put `SCHEMA` before each table's name. A plain `text` would read the first account's."""
    return _AccountText(sql)


def account_name(name: ColumnElement[str] | LiteralString) -> ColumnElement[str]:
    """Makes a name the account's own, for things that all accounts keep in one place, such as locks and jobs."""
    return func.concat(account_text(f"'{SCHEMA}'"), fixed(name) if isinstance(name, str) else name, type_=Text)


def shared(own: Table, schema: str | None = None) -> TableClause:
    """The first account's copy of a table, or that in `schema`, whichever account runs the statement."""
    return table(own.name, *(column(each.name, each.type) for each in own.c), schema=schema)


def json_rows(parameter: str, types: Mapping[str, Any]) -> FromClause:
    """The list of dicts that is bound as `parameter`, as a table with these columns."""
    typed = (column(name, type_) for name, type_ in types.items())
    rows = func.jsonb_to_recordset(bindparam(parameter, type_=JSONB)).table_valued(*typed)
    return rows.render_derived(name="given", with_types=True)


def rows_for(table: Table, *names: str, parameter: str = "rows") -> Select[Any]:
    """Selects `json_rows` that are typed like those columns of `table`."""
    return select(json_rows(parameter, {name: table.c[name].type for name in names}))


def any_of(name: str) -> Any:
    """Compares a column with the list that is bound as `name`: `column == any_of("ids")`."""
    values: Any = bindparam(name, type_=ARRAY(Text))
    return any_(values)


def upsert(table: Table, **values: Any) -> Insert:
    """Inserts a row. If one with the same primary key exists, it sets these values on that row instead."""
    key = table.primary_key.columns
    changed = {name: value for name, value in values.items() if name not in key}
    return insert(table).values(values).on_conflict_do_update(index_elements=key, set_=changed)


def fixed(value: StrEnum | LiteralString | int) -> ColumnElement[Any]:
    """Writes one of our own constants into the SQL. Never pass it input."""
    return literal_column(f"'{value}'" if isinstance(value, str) else str(value))


def as_json(rows: Select[*tuple[Any, ...]]) -> ColumnElement[Any]:
    """A query's rows as one column: a list of objects, in the query's order."""
    found = rows.subquery()
    return select(func.coalesce(func.json_agg(found.table_valued()), fixed("[]"))).scalar_subquery()


def precompiled(statement: ClauseElement) -> TextClause:
    """A long statement as text, which spares SQLAlchemy from hashing its whole tree at every execution."""
    compiled = statement.compile(dialect=_DIALECT, schema_translate_map={None: "any"})
    parameters = (
        bindparam(name, type_=parameter.type, callable_=parameter.callable)
        for parameter, name in compiled.bind_names.items()  # type: ignore[attr-defined]
    )
    return account_text(str(compiled).replace("::", r"\:\:")).bindparams(*parameters)


def read_as(kind: type[T], row: Mapping[Any, Any]) -> T:
    """Makes a dataclass from the columns, or the keys of a JSON object, that are named like its fields."""
    made: T = _adapter(kind).validate_python(dict(row))
    return made
