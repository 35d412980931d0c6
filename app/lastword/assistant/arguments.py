"""The tools' arguments. Their names are fixed: existing clients use them."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from lastword.core.labels import TOPIC_RETENTION
from lastword.core.posts import parse_handle, storable
from lastword.core.states import Reason

Hours = Annotated[float, Field(gt=0, le=100_000, description="Only posts from this many hours back.")]


class NoArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Limited(NoArguments):
    limit: int = Field(20, ge=1, le=100)


class Person(Limited):
    handle: Annotated[str, AfterValidator(parse_handle)] = Field(description="A handle or profile URL.")
    hours: Hours | None = Field(None, alias="sinceHours")


class OneList(Limited):
    name: Annotated[str, AfterValidator(storable)] = Field(alias="list", description="The list's slug or name.")
    hours: Hours = Field(48, alias="sinceHours")


class Recent(Limited):
    hours: Hours = Field(24, alias="sinceHours")


class Skips(Limited):
    reason: Reason | None = None


class Period(Limited):
    days: int = Field(7, ge=1, le=TOPIC_RETENTION.days, description="This many UTC days, of which today is the last.")
