"""Turns a mention into a checked draft: context, writer, guards, checker. Every caller drafts through here."""

from dataclasses import dataclass, replace
from typing import Self

from lastword.config.settings import Settings
from lastword.core.costs import Meter
from lastword.core.engagement import Changes
from lastword.core.failures import Failure
from lastword.core.outcomes import Hold, OptOut, Skip
from lastword.core.staleness import Basis
from lastword.core.states import Reason
from lastword.llm.client import Model
from lastword.llm.prompts import Prompts
from lastword.llm.structured import BadAnswer
from lastword.writing import context
from lastword.writing.answer import Action
from lastword.writing.brief import Brief
from lastword.writing.checker import Checker
from lastword.writing.context import look_up, passages
from lastword.writing.context.source import Resources
from lastword.writing.voice import Voice
from lastword.writing.writer import Draft, Writer


@dataclass(frozen=True, slots=True)
class CheckedDraft:
    brief: Brief
    """It includes all that the context sources loaded."""
    written: Draft
    basis: Basis
    passed: bool = False
    objection: str | None = None
    """The checker's reason to hold it."""
    check_error: Failure | BadAnswer | None = None
    """Why the checker gave no verdict. It is not raised, so that the draft that was paid for can be kept."""

    def with_verdict(self) -> Self:
        """Raises the checker's error, if it failed to give a verdict."""
        if self.check_error:
            raise self.check_error
        return self

    @property
    def is_covered_by_notice(self) -> bool:
        labels = self.written.labels
        at_limit = labels is not None and labels.notice in self.brief.notices_at_limit
        return at_limit and self.written.action in (Action.REPLY, Action.SKIP)

    @property
    def ruling(self) -> Skip | Hold | None:
        """Why the bot may not post the draft, or None if it may."""
        draft = self.written
        if self.is_covered_by_notice:
            return Skip(Reason.COVERED_BY_NOTICE)
        match draft.action:
            case Action.OPT_OUT:
                return OptOut(Reason.OPTED_OUT, draft.note)
            case Action.SKIP:
                return Skip(Reason.WRITER_DECLINED, draft.note)
            case Action.HOLD if draft.wants_look_up:
                return Hold(Reason.STILL_LOOKING)
            case Action.HOLD:
                return Hold(Reason.PLUGIN_HELD if draft.plugin_failed else Reason.WRITER_HELD, draft.note)
        if draft.text is None:
            return Skip(Reason.UNSAFE_DRAFT, draft.objections)
        return Hold(Reason.CHECKER_HELD, self.objection) if self.objection else None

    @property
    def changes(self) -> Changes:
        """The fields to store on the engagement."""
        changes = Changes(
            draft=self.written.text,
            typed=False,
            basis=self.basis,
            checked=self.passed,
            stance=self.written.stance,
            attempts=self.written.attempts,
            query=self.brief.query or None,
            passages=passages.found_for(self.brief),
        )
        if labels := self.written.labels:
            changes |= Changes(
                writer_reason=self.written.note or None,
                kind=labels.kind,
                topic=labels.topic,
                language=labels.language,
                translation=labels.translation,
                missing_fact=labels.missing_fact,
                gap_closed=False,
                notice_id=labels.notice,
            )
        return changes


@dataclass(frozen=True)
class Drafter:
    writer: Writer
    checker: Checker | None
    """None when CHECK_DRAFTS is off."""
    resources: Resources

    @classmethod
    def load(cls, settings: Settings, prompts: Prompts, model: Model, resources: Resources) -> Self:
        resources = replace(resources, zone=settings.owner_zone)
        checker = Checker.load(model, prompts, settings.check_model) if settings.check_drafts else None
        return cls(Writer(model, Voice.load(prompts), resources.plugins, settings.owner_language), checker, resources)

    async def draft(self, meter: Meter, brief: Brief, written: Draft | None = None) -> CheckedDraft:
        """A draft that is already `written` is only checked. It raises if the writer gives no usable answer."""
        resources = replace(self.resources, meter=meter)
        brief = await context.load(brief, resources)
        if written is None:
            brief, written = await self._write(meter, brief, resources)
        elif written.query:
            brief = await passages.after_look_up(brief, resources, written.query)
        basis = Basis.of(brief.notices, self.writer.voice.facts, passages.found_for(brief))
        if (unchecked := CheckedDraft(brief, written, basis)).is_covered_by_notice:
            return unchecked
        # The suggestion that comes with a hold is checked only if the operator has asked for a reply.
        if not (self.checker and written.text and (written.action is Action.REPLY or brief.hint)):
            return unchecked
        try:
            objection = await self.checker.check(meter, brief, written.text)
        except (Failure, BadAnswer) as error:
            return CheckedDraft(brief, written, basis, check_error=error)
        return CheckedDraft(brief, written, basis, passed=objection is None, objection=objection)

    async def _write(self, meter: Meter, brief: Brief, resources: Resources) -> tuple[Brief, Draft]:
        """Asks once more if the writer looks something up. Returns the last brief and its draft."""
        first = await self.writer.write(meter, brief)
        if not (first.wants_look_up and look_up.is_offered(brief)):
            return brief, first
        brief = await passages.after_look_up(brief, resources, first.query)
        second = await self.writer.write(meter, brief)
        return brief, replace(second, attempts=first.attempts + second.attempts)
