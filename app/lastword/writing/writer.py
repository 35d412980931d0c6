"""Drafts one reply: one model call, and one more if the guards object."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lastword.core import guards
from lastword.core.costs import Meter
from lastword.core.engagement import Attempt
from lastword.core.labels import Labels
from lastword.core.notices import Notice
from lastword.core.privacy import Strangers
from lastword.core.repair import repair
from lastword.core.states import Stance
from lastword.llm.client import Message, Model, conversation
from lastword.llm.structured import ModelDeclined
from lastword.plugins.calling import NO_PLUGINS, PluginFailed, Plugins
from lastword.writing.answer import Action, Reply, answer_schema, label_instructions
from lastword.writing.attachments import with_images_or_without
from lastword.writing.brief import Brief
from lastword.writing.context import REQUEST_FORMAT, look_up, notices, passages, to_json, today
from lastword.writing.voice import Voice


@dataclass(frozen=True, slots=True)
class Draft:
    action: Action
    note: str
    """The model's own reason. It may quote a stranger."""
    text: str | None = None
    """A reply has one only if it passed every guard. A hold keeps its suggestion, with any objection in `note`."""
    stance: Stance | None = None
    attempts: tuple[Attempt, ...] = ()
    plugin_failed: bool = False
    """Whether it is held only because a plugin could not check it."""
    wants_look_up: bool = False
    """Whether it is held only because the writer asked for a search in place of an answer."""
    query: str = ""
    """What the writer asked to look up. It may quote a stranger."""
    labels: Labels | None = None
    """None if the writer gave no answer, as for a stored draft that is only being checked."""

    @property
    def objections(self) -> str:
        """What the draft checks said about the last attempt."""
        return " ".join(self.attempts[-1].faults) if self.attempts else ""


@dataclass(frozen=True)
class Writer:
    model: Model
    voice: Voice
    plugins: Plugins = NO_PLUGINS
    owner_language: str = "en"

    async def write(self, meter: Meter, brief: Brief) -> Draft:
        mention, must_close = brief.thread.mention, brief.thread.cap.must_close
        context = self._context(brief.recent_replies, mention.text or "", must_close=must_close)
        sources = [passage.url for passage in passages.found_for(brief) if passage.url]
        context = replace(context, allowed=context.allowed.with_sources(sources))

        async def ask(brief: Brief) -> Draft:
            return await self._draft(meter, conversation(*self.prompt(brief), brief.thread.images), context, brief)

        draft = await with_images_or_without(ask, brief)
        if draft.labels:
            draft = replace(draft, labels=draft.labels.fit_to_keep(_strangers_in(brief), self.owner_language))
        return replace(draft, stance=Stance.CLOSE) if must_close and draft.text else draft

    def prompt(self, brief: Brief) -> tuple[str, str]:
        """Returns the system message, which is the same for every mention, and the text of the request."""
        system = (self.voice.for_replies(brief.bot), label_instructions(self.owner_language), REQUEST_FORMAT)
        return "\n\n".join((*system, *notices.instructions("writer", brief.notices))), _request(brief)

    async def compose(
        self, meter: Meter, topic: str, recent_posts: Sequence[str], now: datetime, open_notices: Sequence[Notice]
    ) -> Draft:
        """Drafts a standalone post."""
        known = today.describe(now) | ({"notices": notices.describe(open_notices)} if open_notices else {})
        request = json.dumps(known | {"your_recent_posts": list(recent_posts), "topic": topic}, ensure_ascii=False)
        system = "\n\n".join((self.voice.for_posts(), *notices.instructions("composer", open_notices)))
        messages = conversation(system, f"{request}\n\nWrite one post, as JSON.")
        return await self._draft(meter, messages, self._context(recent_posts), brief=None)

    def _context(self, recent: Sequence[str], mention: str = "", *, must_close: bool = False) -> guards.Context:
        voice = self.voice
        return guards.Context(mention, recent, voice.banned_words, must_close, voice.allowed, voice.instructions)

    async def _draft(
        self, meter: Meter, messages: list[Message], context: guards.Context, brief: Brief | None
    ) -> Draft:
        """A standalone post has no brief."""
        attempts: list[Attempt] = []
        labels: Labels | None = None
        schema = answer_schema(may_look_up=look_up.is_offered(brief), labelled=True) if brief else answer_schema()
        speakers = [brief.bot, *(post.author for post in brief.thread.shown)] if brief else []
        handles = [user.handle for user in speakers if user.handle]

        def ending(action: Action, note: str, text: str | None = None, stance: Stance | None = None) -> Draft:
            return Draft(action, note, text, stance, tuple(attempts), labels=labels)

        async def check(text: str) -> list[guards.Fault]:
            passes_on_notice = bool(labels and labels.notice)
            faults = guards.inspect(
                text, replace(context, is_rewrite=bool(attempts), passes_on_notice=passes_on_notice)
            )
            if brief and not faults:
                objections = await self.plugins.check_draft(text, brief.thread.mention)
                faults = [guards.Fault("plugin", each) for each in objections]
            attempts.append(Attempt(text[:2000], tuple(fault.objection for fault in faults)))
            return faults

        for rewritten in (False, True):
            try:
                answer = await self.model.structured(meter, messages, Reply, schema)
            except ModelDeclined as declined:
                return ending(Action.HOLD, str(declined))
            if not (brief and any(notice.id == answer.notice for notice in brief.notices)):
                answer.notice = None
            # A rewrite that leaves the labels out keeps those of the first answer.
            labels = labels if rewritten and answer.labels == Labels() else answer.labels
            if not isinstance(answer.action, Action):
                note = "The writer asked for a search in place of an answer."
                return replace(ending(Action.HOLD, note), wants_look_up=True, query=answer.query)
            action, note = answer.action, answer.reason[:500]
            text = repair(answer.text, handles, keep_em_dashes=context.allowed.em_dash)
            # Models fill in the text even when they decline.
            if action in (Action.SKIP, Action.OPT_OUT) or (action is Action.HOLD and not text):
                return ending(action, note)
            try:
                faults = await check(text)
                if rewritten and faults == [guards.QUESTION] and (text := guards.drop_questions(text)):
                    faults = await check(text)
            except PluginFailed as failure:
                if action is Action.HOLD:
                    return ending(Action.HOLD, f"{note} {failure}", text, answer.stance)
                return replace(ending(Action.HOLD, str(failure), text, answer.stance), plugin_failed=True)
            if any(fault.needs_a_person for fault in faults):
                return ending(Action.HOLD, _objections(faults))
            if faults and action is Action.HOLD:
                note = f"{note} (Check the suggestion before you send it. {_objections(faults)})"
                return ending(Action.HOLD, note.lstrip(), attempts[-1].text, answer.stance)
            if not faults:
                break
            rewrite = f"That text cannot be posted. {_objections(faults)} Write it again, as JSON."
            said = {"role": "assistant", "content": answer.model_dump_json(exclude_unset=True)}
            messages = [*messages, said, {"role": "user", "content": rewrite}]
        return ending(action, note, None if faults else text, answer.stance)


def _strangers_in(brief: Brief) -> Strangers:
    posts = brief.thread.shown
    people = [user for post in posts for user in (post.author, *post.tagged) if user.id != brief.bot.id]
    names = [name for user in people for name in (user.handle, user.name) if name]
    return Strangers.of([post.text or "" for post in posts], names, brief.bot.handle or "")


def _request(brief: Brief) -> str:
    cap = brief.thread.cap
    lines = [json.dumps(to_json(brief), ensure_ascii=False), "", "Answer the last post of the thread, as JSON."]
    if look_up.is_offered(brief):
        lines.append(look_up.OFFER)
    if cap.force_close or cap.skip:
        lines.append("This is your final reply in this thread, and it must close. Ask nothing.")
    elif cap.must_close:
        lines.append("You have answered this person at least twice, so this reply must close. Ask nothing.")
    lines += map(notices.limit_reached, brief.notices_at_limit)
    if brief.hint:
        lines.append(f"Your operator has read this one and wants a reply. Their note: {brief.hint}")
    return "\n".join(lines)


def _objections(faults: Sequence[guards.Fault]) -> str:
    return " ".join(fault.objection for fault in faults)
