"""Search by words: a full-text index of passages, in memory. Any thread may use it."""

import json
import math
import sqlite3
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import PurePosixPath

from lastword.core.passages import Passage
from lastword.knowledge.search.words import Query, searchable

CANDIDATES = 40
_MAX_SCORED_PASSAGES = 6000
_TESTED_FOR_RELEVANCE = 5
_SMALL_FOLDER_PASSAGES = 100
_MIN_SHARE = 0.25

_SCHEMA = """
CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, heading TEXT, text TEXT, url TEXT);
CREATE INDEX passages_by_file ON passages (file);
CREATE VIRTUAL TABLE words USING fts5(
    file, heading, text, content='', tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
"""
_BEST = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 1, 2, 1), rowid LIMIT ?"
_COUNT = "SELECT count(*) FROM words WHERE words MATCH ?"
# The plus sign makes SQLite read the term's list once, which is quicker than looking each id up in it.
_AMONG = "SELECT rowid FROM words WHERE words MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
_BY_ID = "SELECT * FROM passages WHERE id IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, slots=True)
class Ranking:
    ids: Sequence[int] = ()
    """The best match comes first."""
    is_relevant: bool = False
    """Whether the best matches are close enough to be worth sending to the model."""


class Index:
    def __init__(self) -> None:
        self._db, self._lock = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_SCHEMA)
        self.passages_by_file: dict[str, int] = {}

    def replace(self, file: str, passages: Sequence[Passage]) -> dict[int, Passage]:
        """Returns the passages by their new ids. A search sees either all of the old ones or all of the new."""
        by_id = {}
        with self._lock:
            # The words are stored without their text, so SQLite must be told which ones to remove.
            for row in self._db.execute("DELETE FROM passages WHERE file = ? RETURNING *", [file]).fetchall():
                self._db.execute(
                    "INSERT INTO words (words, rowid, file, heading, text) VALUES ('delete', ?, ?, ?, ?)",
                    [row["id"], *_words(_passage(row))],
                )
            for passage in passages:
                (id_,) = self._column(
                    "INSERT INTO passages (file, heading, text, url) VALUES (?, ?, ?, ?) RETURNING id",
                    *(file, passage.heading, passage.text, passage.url),
                )
                self._db.execute(
                    "INSERT INTO words (rowid, file, heading, text) VALUES (?, ?, ?, ?)", [id_, *_words(passage)]
                )
                by_id[id_] = passage
            self.passages_by_file.pop(file, None)
            if passages:
                self.passages_by_file[file] = len(passages)
        return by_id

    def commit(self) -> None:
        """Searches already see every change. This frees the memory that the changes took."""
        with self._lock:
            self._db.commit()

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        """Passages that have been replaced since `ids` were found are left out."""
        with self._lock:
            return {row["id"]: _passage(row) for row in self._db.execute(_BY_ID, [json.dumps(ids)])}

    def rank(self, query: Query) -> Ranking:
        if not query.terms:
            return Ranking()
        with self._lock:
            counts = {term: self._column(_COUNT, term)[0] for term in (*query.terms, *query.small_words)}
            ids = self._column(_BEST, " OR ".join(_affordable(query, counts)), CANDIDATES)
            among = json.dumps(ids)
            having = {term: self._column(_AMONG, term, among) for term in query.terms}
            in_heading = [
                id_ for term in query.terms for id_ in self._column(_AMONG, f"{{file heading}}: {term}", among)
            ]
            size = sum(self.passages_by_file.values())
        weights = {term: math.log(1 + (size + 1) / max(counts[term], 1)) for term in query.terms}
        found = {id_: terms for id_ in ids if (terms := [term for term in query.terms if id_ in having[term]])}
        is_relevant = any(
            _is_relevant(
                points=len(terms) + in_heading.count(id_) + query.is_question,
                share=sum(weights[term] for term in terms) / sum(weights.values()),
                passages_in_all=size,
            )
            for id_, terms in islice(found.items(), _TESTED_FOR_RELEVANCE)
        )
        return Ranking(list(found), is_relevant)

    def _column(self, statement: str, *parameters: object) -> list[int]:
        return [row[0] for row in self._db.execute(statement, parameters)]


def _is_relevant(points: int, share: float, passages_in_all: int) -> bool:
    """A passage has a point for each of the post's terms, another if it is in the heading, and one for a question mark.

    `share` is its share of the post's terms, with rare ones weighing more. In a small folder less is needed, because a
    word is seldom found there by chance.
    """
    if passages_in_all < _SMALL_FOLDER_PASSAGES:
        return share == 1 or (share >= _MIN_SHARE and points >= 2)
    return share >= _MIN_SHARE and points >= 3


def _affordable(query: Query, counts: dict[str, int]) -> list[str]:
    """Scoring takes time for each passage that matches, and the commonest terms add the least to a score."""
    rarest = sorted(filter(counts.get, query.terms), key=counts.__getitem__) + list(query.small_words)
    affordable = sum(total <= _MAX_SCORED_PASSAGES for total in accumulate(counts[term] for term in rarest))
    return rarest[: max(affordable, 2)] or list(query.terms)


def _passage(row: sqlite3.Row) -> Passage:
    return Passage(row["file"], row["heading"], row["text"], row["url"])


def _words(passage: Passage) -> list[str]:
    name = str(PurePosixPath(passage.file).with_suffix(""))
    return [searchable(text) for text in (name, passage.heading, passage.text)]
