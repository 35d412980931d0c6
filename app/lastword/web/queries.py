"""The filters of a list, as they come in a URL."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.requests import Request

from lastword.core.posts import parse_handle
from lastword.core.states import Reason, Status
from lastword.store.inbox import Filter


class ListQuery(BaseModel):
    # A misspelt filter that was ignored would look like a filter that matched everything.
    model_config = ConfigDict(extra="forbid")

    status: Status | None = None
    reason: Reason | None = None
    author: Annotated[str, AfterValidator(lambda who: who if who.isdecimal() else parse_handle(who))] | None = None
    cursor: int | None = Field(None, ge=0, lt=2**63)
    limit: int = Field(50, ge=1, le=1000)

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls.model_validate(
            {name: text for name, value in request.query_params.items() if (text := value.strip())}
        )

    @property
    def filter(self) -> Filter:
        return Filter(**self.model_dump(exclude={"cursor", "limit"}))
