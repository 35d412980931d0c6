"""Finds engagements by words and quoted phrases, each of which may be in the post or in our reply."""

import re
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Text, and_, any_, func, literal, select

from lastword.store.database import Executor
from lastword.store.tables import engagements, posts

_RARE = 1000

_SAME_IN_CAPITALS = ("[σς]", "(?:ß|ss)")
"""Lowering a word that was written in capitals cannot tell these apart."""
# Phones type curly marks and keyboards type straight ones, so each pattern stands for every spelling that it matches.
_SPELLINGS = ("['‘’ʼ`´]", '["“”„«»]', "[-‐‑–—]", r"(?:\.\.\.|…)", "[\\s\u00a0\u202f]+", *_SAME_IN_CAPITALS)
_VARIES = re.compile("|".join(_SPELLINGS), re.IGNORECASE)
_TERM = re.compile(
    r"""
      ["“”„«] ([^"“”„«»]+) (?: ["“”»] | $ )  # A phrase, whose closing quote may be left out.
    | ['‘] (.+?) ['’] (?!\S)                 # A phrase in single quotes, which may hold an apostrophe.
    | (\S+)
    """,
    re.VERBOSE,
)


def _terms(words: str) -> list[str]:
    """Longest first, since that is likely to be the rarest."""
    terms = {"".join(groups).strip() for groups in _TERM.findall(words)} or {""}
    return sorted(terms, key=lambda term: (-len(term), term))


def _holds(folded: ColumnElement[Any], term: str) -> ColumnElement[bool]:
    """A regular expression is slow, so it runs only on text that has the term's longest plain part."""
    parts = _VARIES.split(term)
    has_part = func.strpos(folded, func.lower(max(parts, key=len))) > 0
    if len(parts) == 1:
        return has_part
    between = [
        next(each for each in _SPELLINGS if re.match(each, mark, re.IGNORECASE)) for mark in _VARIES.findall(term)
    ]
    pattern = "".join(re.escape(part) + spelling for part, spelling in zip(parts, [*between, ""], strict=True))
    return has_part & folded.regexp_match(func.lower(pattern))


async def condition(db: Executor, words: str) -> ColumnElement[bool]:
    """Counts the matches first, because a rare term and a common one need different plans and Postgres cannot tell."""
    longest, *others = terms = _terms(words)
    few = list((await db.execute(select(posts.c.id).where(_holds(posts.c.folded, longest)).limit(_RARE))).scalars())
    if len(few) == _RARE:
        return and_(*map(_by_lookup, terms))
    by_id = engagements.c.target_id == any_(literal(few, ARRAY(Text)))
    return and_(by_id | _in_our_text(longest), *map(_by_lookup, others))


def _by_lookup(term: str) -> ColumnElement[bool]:
    """Looks up each engagement's post, which is quick when a page soon fills."""
    in_post = select(_holds(posts.c.folded, term)).where(posts.c.id == engagements.c.target_id).scalar_subquery()
    return _in_our_text(term) | in_post


def _in_our_text(term: str) -> ColumnElement[bool]:
    """A standalone post has a topic in place of a post."""
    return _holds(func.lower(engagements.c.draft), term) | _holds(func.lower(engagements.c.topic), term)
