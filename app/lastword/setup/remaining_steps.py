"""The steps between a running service and its first reply. Each is judged by what is true now, and none is stored."""

from dataclasses import dataclass

from sqlalchemy import exists

from lastword.config.settings import Settings
from lastword.core.states import Mode
from lastword.knowledge.facts import Facts
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.prompts import Origin
from lastword.store.controls import policy_in_use
from lastword.store.database import Database
from lastword.store.tables import engagements, rehearsal_results

_e = engagements.c
# A post of your own has no author. A retraction clears `reply_id`, but the bot has still replied.
_HAS_REPLIED = exists().where(_e.author_id.is_not(None), _e.reply_id.is_not(None) | _e.retracted_at.is_not(None))


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    path: str
    """The console's page where it is done."""
    advice: str


async def remaining_steps(db: Database, settings: Settings, facts: Facts) -> list[Step]:
    """The keys are never among them, because the service does not start without its keys."""
    if await db.holds(_HAS_REPLIED):
        return []
    steps = []
    if not facts.passages_by_file:
        advice = "Upload a document, or name your help site in lastword init and restart."
        steps.append(Step("Give it your facts", "/knowledge", advice))
    if (await prompts_in_use(settings, db)).origin("voice.md") is Origin.SHIPPED:
        steps.append(Step("Choose a voice", "/voice", "It is witty until you choose."))
    if not await db.holds(exists().select_from(rehearsal_results)):
        steps.append(Step("Rehearse", "/rehearsal", "See what it would have said to your past mentions."))
    policy = await policy_in_use(db, settings.policy)
    if policy.mode is not Mode.REVIEW:
        how = "Set REPLY_MODE to review, and restart. " if policy.is_braked else ""
        steps.append(Step("Turn on review mode", "/controls", f"{how}Each draft then waits for you."))
    return [*steps, Step("Approve a reply", "/?view=needs_you", "Mention the bot from another account to get a draft.")]
