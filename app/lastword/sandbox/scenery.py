"""Invented posts for the demo's companions to find."""

from datetime import timedelta

from lastword.sandbox.browsing import Browsing

TRACKED = "nadia_ops"
_POSTS = (
    (TRACKED, "Our postmortem template now has a field for what went right by accident.", 412),
    (TRACKED, "Deleted 9,000 lines today. Nobody has noticed, which is the review I wanted.", 168),
    ("quill_notes", "A queue is a promise to be disappointed later, in order.", 97),
    ("quill_notes", "Reading list for the weekend: one man page, slowly.", 23),
)


def furnish(browsing: Browsing) -> None:
    world = browsing.reads.world
    for number, (handle, text, likes) in enumerate(_POSTS):
        tweet = world.post(handle, text, age=timedelta(hours=len(_POSTS) - number))
        tweet.likes = likes
        if handle != TRACKED:
            browsing.bookmarks.append(tweet)
    browsing.followed += dict.fromkeys(world.account(handle) for handle, _, _ in _POSTS)
