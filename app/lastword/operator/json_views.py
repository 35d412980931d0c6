"""The JSON that the API and the commands' --json share. Ids are strings."""

from dataclasses import asdict

from lastword.core.costs import Budget
from lastword.core.formatting import Json, moment
from lastword.core.health import Component
from lastword.core.notices import Notice
from lastword.core.posts import Post
from lastword.operator.component_status import ComponentStatus
from lastword.operator.mentions import MentionDetail
from lastword.operator.status import BotStatus
from lastword.store.activity import Activity
from lastword.store.inbox import STANDALONE_AUTHOR, Page
from lastword.store.inbox_rows import HistoryEntry, InboxRow, View


def item_json(item: InboxRow) -> Json:
    return {
        "post_id": item.post_id,
        "url": item.url,
        "author": item.author and item.author.handle,
        "author_id": item.author.id if item.author else STANDALONE_AUTHOR,
        "conversation_id": item.conversation_id,
        "text": item.text,
        "text_absent": item.absence,
        "posted_at": moment(item.posted_at),
        "received_at": moment(item.received_at),
        "changed_at": moment(item.changed_at),
        "due_at": moment(item.due_at),
        "status": item.status,
        "reason": item.reason,
        "explanation": item.explanation,
        "detail": item.detail,
        "stance": item.stance,
        "draft": item.draft,
        "stale": item.stale is not None,
        "stale_explanation": item.stale and item.stale.sentence,
        "reply_id": item.reply_id,
        "reviewed_at": moment(item.reviewed_at),
        "version": item.version,
        "kind": item.labels.kind,
        "topic": item.labels.topic,
        "language": item.labels.language,
        "translation": item.labels.translation,
        "missing_fact": item.labels.missing_fact,
        "urgent": item.urgent,
        "priority": item.priority,
        "rank": item.rank,
        "retracting": item.retracting,
        "with_person_until": moment(item.with_person_until),
    }


def page_json(page: Page) -> Json:
    return {"items": [item_json(item) for item in page.items], "next": page.next and str(page.next)}


def _step_json(step: HistoryEntry) -> Json:
    named = {"name": step.name} if step.name else {}
    return {"at": moment(step.at), "status": step.status, "reason": step.reason, "actor": step.actor, **named}


def detail_json(detail: MentionDetail) -> Json:
    def turn(post: Post) -> Json:
        return {
            "post_id": post.id,
            "author": post.author.handle,
            "author_id": post.author.id,
            "is_bot": post.author.id == detail.bot_id,
            "by_person": post.by_person,
            "text": post.text,
            "text_absent": post.absence,
            "attachments": [{"type": each.kind, **each.words} for each in post.attachments],
            "posted_at": moment(post.created_at),
        }

    item = detail.item
    return item_json(item) | {
        "thread": [turn(post) for post in detail.thread],
        "quoted": detail.quoted and turn(detail.quoted),
        "cap": item.cap and asdict(item.cap) | {"summary": item.cap.summary},
        "drafts": [asdict(attempt) for attempt in item.attempts],
        "query": item.query,
        "passages": [asdict(passage) for passage in item.passages],
        "history": [_step_json(step) for step in item.history],
        "costs": [asdict(cost) | {"usd": float(cost.usd)} for cost in detail.costs],
        "cost_usd": float(detail.usd),
    }


def status_json(bot_status: BotStatus, console_path: str = "") -> Json:
    monthly_budget = bot_status.configured.monthly_budget
    return {
        "mode": bot_status.mode,
        "paused": bot_status.paused,
        "halted": bot_status.halted,
        "over_budget": bot_status.over_budget,
        "healthy": not bot_status.problems,
        "problems": [
            {
                "link": each.component,
                "headline": each.headline,
                "advice": each.advice,
                "action": each.action and console_path + each.action,
            }
            for each in bot_status.problems
        ],
        "links": {component: _component_json(each) for component, each in bot_status.components.items()},
        "waiting": bot_status.waiting,
        "first_too_old_at": moment(bot_status.first_too_old_at),
        "barriers": [
            {"scope": s.scope, "halt": s.halt, "detail": s.detail, "since": moment(s.since), "until": moment(s.until)}
            for s in bot_status.suspensions
        ],
        "spent_today_usd": {
            budget: float(usd) for budget, usd in bot_status.spent.items() if usd or budget is not Budget.REHEARSAL
        },
        "daily_budget_usd": float(bot_status.budget),
        "spent_this_month_usd": float(bot_status.spending.total_this_month),
        "month_heading_for_usd": round(float(bot_status.spending.heading_for), 2),
        "monthly_budget_usd": None if monthly_budget is None else float(monthly_budget),
        "mode_source": "console" if bot_status.mode_is_chosen else "settings",
        "daily_budget_source": "settings" if bot_status.choices.daily_budget is None else "console",
        "last_event_at": moment(bot_status.components[Component.EVENTS].worked_at),
        "last_poll_at": moment(bot_status.components[Component.POLL].worked_at),
    }


def _component_json(component: ComponentStatus) -> Json:
    return {
        "state": component.state,
        "worked_at": moment(component.worked_at),
        "said": component.said,
        "since": moment(component.since),
        "waiting": component.waiting,
        "until": moment(component.until),
    }


def counts_json(counts: dict[View, int]) -> Json:
    """The count of waiting mentions is left out, because the status gives it."""
    return {view: count for view, count in counts.items() if view is not View.WAITING}


def activity_json(activity: Activity) -> Json:
    return {
        "days": [
            {"date": str(day.date), "replied": day.replied, "skipped": day.skipped, "spent_usd": float(day.spent)}
            for day in activity.days
        ],
        "skips_by_reason": activity.skips,
        "median_seconds_to_reply": activity.median_seconds,
    }


def notice_json(notice: Notice) -> Json:
    return asdict(notice) | {"ends_at": moment(notice.ends_at)}
