"""What must be true after a storm, checked against what the sandbox saw."""

from collections import Counter, defaultdict
from datetime import datetime

from benchmarks.storm import MODEL_REFUSAL, NOTICE_REPLY_LIMIT
from benchmarks.storm_account import Row

GOOD_REASONS = {
    *("thread_cap", "opted_out", "unsafe_draft", "writer_failed", "author_limit"),
    *("checker_held", "retracted", "with_person", "edited", "needs_person"),
    *("covered_by_notice", "stale_draft"),
}
LEFT_TO_ANOTHER = "other_account"


def broken_promises(storm):
    yield from storm.broken_at_the_time
    rows = {account: account.rows() for account in storm.accounts}
    yield from broken_between_accounts(storm, rows)
    for account in storm.accounts:
        for check in (broken_about_mentions, broken_about_alerts, broken_about_replies, broken_about_notices):
            yield from (f"@{account.handle} {broken}" for broken in check(account, rows[account], storm))


def broken_between_accounts(storm, rows):
    """`Storm.inspect` has already seen to it that no post was answered by two."""
    reasons = defaultdict(list)
    for account in storm.accounts:
        for post_id in account.mentions.keys() & rows[account].keys():
            reasons[post_id].append(rows[account][post_id].reason)
    storm.counts["posts that spoke to several accounts"] = sum(len(each) > 1 for each in reasons.values())
    for post_id, each in reasons.items():
        # An account keeps a post that it had begun to answer before an edit removed its tag.
        histories = [own[post_id].history for own in rows.values() if post_id in own]
        was_claimed = any(step["status"] == "posting" for history in histories for step in history)
        if set(each) == {LEFT_TO_ANOTHER} and not was_claimed:
            yield f"every account left it to another: {post_id}, {histories}"


def broken_about_mentions(account, rows, storm):
    for post_id, mention in account.mentions.items():
        row = rows.get(post_id, Row("missing"))
        answers = [reply.id for reply in account.world.answers_to(mention) if not reply.deleted]
        if row.status == "replied" or answers:
            if answers != [row.reply_id]:
                yield f"recorded wrongly: {mention.id} is {row.status}, and X has {answers}"
        elif row.reason not in {*GOOD_REASONS, LEFT_TO_ANOTHER}:
            yield f"lost: {mention.id} is {row.status}, {row.reason}"
        claims = [step["at"] for step in row.history if (step["status"], step["reason"]) == ("posting", None)]
        stopped_at = account.stopped_at.get(mention.author.id, float("inf"))
        if any(datetime.fromisoformat(at).timestamp() > stopped_at for at in claims):
            yield f"claimed after an opt-out: {mention.id}"

    for post_id in rows.keys() - {post.first_id for post in account.world.mentions}:
        yield f"recorded a post that does not tag it: {post_id}"

    given_up = "SELECT post_id, detail FROM engagements WHERE status = 'failed' AND detail ~ %s"
    for post_id, detail in account.sql(given_up, f"{MODEL_REFUSAL.body['error']['message']}|503"):
        yield f"given up for a fault of the model's: {post_id}, {detail}"


def broken_about_alerts(account, rows, storm):
    alerted = {key for (key,) in account.sql("SELECT key FROM alerts")}
    for post_id, row in rows.items():
        for step in row.history:
            if step["status"] == "held" and step["actor"] != "operator" and not step.get("restores"):
                storm.counts["holds checked for an alert"] += 1
                if f"held {step['reason']} {post_id}" not in alerted:
                    yield f"held with no alert: {post_id}, {step['reason']}"


def broken_about_replies(account, rows, storm):
    storm.counts[f"replies of @{account.handle}"] = len(account.replies)
    for reply in account.accepted_retractions:
        latest, reason = account.world.answers_to(reply.parent)[-1], rows[reply.parent.first_id].reason
        if not reply.deleted:
            yield f"retracted but still on X: {reply.id}"
        elif account.replacements[reply] and latest is reply and reason not in ("opted_out", "edited"):
            yield f"replacement lost: {reply.parent.id} is {reason}"

    one_to_one = defaultdict(set)
    for reply in account.replies:
        others, post = set(), reply
        while post := post.parent:
            others |= {post.author} - {account.user}
        if len(others) == 1:
            one_to_one[reply.conversation_id].add(reply.parent.first_id)
    storm.counts["threads that reached the cap"] += sum(len(replies) >= 3 for replies in one_to_one.values())
    yield from (f"past three replies: {root}" for root, replies in one_to_one.items() if len(replies) > 3)


def broken_about_notices(account, rows, storm):
    """A draft is stale if the notices surely differed from its writer's, from its claim until X received it."""
    storm.counts["notices opened and ended"] += len(account.seen_ended)
    drafts = [reply for reply in account.replies if reply.body in storm.notices_shown]
    passed_on = Counter(filter(None, (storm.passes_on[reply.body] for reply in drafts)))
    storm.counts["replies that passed on a notice"] += passed_on.total()
    yield from (f"past the limit: notice {each}" for each, count in passed_on.items() if count > NOTICE_REPLY_LIMIT)

    claims = dict(account.sql("SELECT reply_id, sent_at FROM engagements WHERE status = 'replied'"))
    for reply in (reply for reply in drafts if reply.id in claims):
        claimed, posted, shown = (
            claims[reply.id].timestamp(),
            storm.posted_at[reply.body],
            storm.notices_shown[reply.body],
        )
        surely_open = {each for each, (first, last) in account.seen_open.items() if first < claimed and posted < last}
        surely_ended = {each for each, ended in account.seen_ended.items() if ended < claimed}
        if surely_open.difference(shown) or surely_ended.intersection(shown):
            yield f"posted a stale draft: {reply.parent.id}"
