"""Lastword: an AI account on X that knows when to stop."""

from lastword.core.cap import Cap, ThreadMeta, compute_conversation_meta, compute_thread_meta
from lastword.plugins.hooks import Event, Hold, Mention, Skip, hookimpl

__all__ = [
    "Cap",
    "Event",
    "Hold",
    "Mention",
    "Skip",
    "ThreadMeta",
    "compute_conversation_meta",
    "compute_thread_meta",
    "hookimpl",
]
