"""Lastword: an AI account on X that knows when to stop."""

from lastword.core.cap import ThreadMeta, compute_thread_meta

__all__ = ["ThreadMeta", "compute_thread_meta"]
