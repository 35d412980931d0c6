"""The last check before every send, whether by the bot, an approval, typed text or `compose`."""

from lastword.core.admission import Mention, admit
from lastword.core.engagement import Approval, Outgoing
from lastword.core.guards import asks
from lastword.core.policy import Policy
from lastword.core.states import Mode, Reason, Status
from lastword.core.waiting import Conditions, WaitRule, needs_check, next_step


def last_check(
    outgoing: Outgoing, mention: Mention | None, conditions: Conditions, policy: Policy, wait_rule: WaitRule
) -> tuple[Status, Reason | None]:
    """Returns the status that the finished draft should take. Only `posting` lets it be sent.

    `mention` is None for a standalone post.
    """
    if mention and (verdict := admit(mention, policy)):
        return verdict.status, verdict.reason
    if policy.mode is Mode.DRY_RUN:
        return Status.SKIPPED, Reason.DRY_RUN
    if mention and mention.thread and outgoing.approval in (None, Approval.APPROVED):
        cap = mention.thread.cap
        if cap.skip or (cap.must_close and asks(outgoing.draft or "")):
            return Status.HELD, Reason.CAP_CHANGED
    if (policy.mode is not Mode.AUTO and not outgoing.approval) or needs_check(outgoing, policy):
        return Status.HELD, Reason.REVIEW
    if reason := wait_rule.reason(next_step(outgoing, policy), conditions):
        return Status.QUEUED, reason
    return Status.POSTING, None
