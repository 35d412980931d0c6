"""The schema's metadata, and the kinds of column that its tables share."""

from typing import Any

from sqlalchemy import Boolean, Column, DateTime, Integer, MetaData, Table, func

metadata = MetaData()


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def counter(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def timestamp(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def timestamp_now(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def single_row_table(name: str, *columns: Column[Any]) -> Table:
    """A table whose one row is inserted by its migration, so that code only selects and updates."""
    return Table(name, metadata, Column("only_row", Boolean, primary_key=True, server_default="true"), *columns)
