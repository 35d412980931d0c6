"""The schema's metadata, and the kinds of column that its tables share."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    Integer,
    MetaData,
    func,
)

metadata = MetaData()


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def counter(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def timestamp(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def timestamp_now(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())
