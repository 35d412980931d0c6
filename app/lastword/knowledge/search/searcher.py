"""Holds the passages of every document, and finds those that answer a post, by words and by meaning."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from lastword.core.costs import Meter
from lastword.core.passages import Passage
from lastword.core.staleness import passage_digest
from lastword.knowledge.search.index import Index, Ranking
from lastword.knowledge.search.meaning import Meaning, Progress
from lastword.knowledge.search.words import Query
from lastword.llm.config import EmbeddingConfig
from lastword.store.vectors import StoredVectors, VectorStore

MAX_PASSAGES = 5
_MAX_POST_CHARS = 1000
_EARLIER_POSTS = 3
_SAME_FILE_DISCOUNT = 0.2
_COLLECTION_SHARE = 0.05
"""A file with this share of all the passages, such as a whole FAQ, has many subjects, and is not discounted."""
_ADDRESS = re.compile(r"(?<![a-z0-9])@[a-z0-9_]+|https?://[!-~]+", re.IGNORECASE)


class Searcher:
    def __init__(self, embeddings: EmbeddingConfig | None = None) -> None:
        self._words = Index()
        self._meaning = embeddings and Meaning(embeddings, self._words)
        self._openings: dict[str, str] = {}
        self.digests: dict[str, frozenset[str]] = {}
        """The digests of each file's passages, by which a draft is found to be stale."""
        self.replacements = 0
        self.samples: Sequence[str] = ()
        """How three of the documents begin, which shows the writer their language."""

    @property
    def passages_by_file(self) -> dict[str, int]:
        return self._words.passages_by_file

    @property
    def progress(self) -> Progress | None:
        """None if search by meaning is off."""
        return self._meaning.progress if self._meaning else None

    def replace(self, file: str, passages: Sequence[Passage]) -> None:
        """Call it in a thread, and call `commit` after the last change."""
        if not (passages or file in self.passages_by_file):
            return
        self.digests[file] = frozenset(map(passage_digest, passages))
        self.replacements += 1
        by_id = self._words.replace(file, passages)
        if self._meaning:
            self._meaning.replace(file, by_id)
        self._openings.pop(file, None)
        if passages:
            self._openings[file] = f"{passages[0].heading[:40]} {passages[0].text}".strip()[:80]

    def commit(self) -> None:
        self._words.commit()
        if self._meaning:
            self._meaning.commit()
        files = sorted(self._openings)
        self.samples = [self._openings[file] for file in files[:: len(files) // 3 or 1][:3]]

    async def embed_missing(self, meter: Meter, store: VectorStore) -> None:
        """A failure of the embedding service is not raised. It goes to the meter and to `progress`."""
        if self._meaning:
            await self._meaning.embed_missing(meter, store)

    async def prune(self, store: StoredVectors) -> None:
        await store.prune(self._meaning.digests if self._meaning else [])

    async def search(self, meter: Meter | None, text: str, earlier: Sequence[str] = ()) -> list[Passage]:
        """`earlier` holds the posts that it follows or quotes, oldest first. With no meter, only words are searched."""
        if not (self.passages_by_file and (texts := _texts_to_search(text, earlier))):
            return []
        by_words = asyncio.to_thread(lambda: [self._words.rank(Query.parse(each)) for each in texts])
        searches = [by_words, self._meaning.rank(meter, texts)] if self._meaning and meter else [by_words]
        for_each_text = zip(*await asyncio.gather(*searches), strict=True)
        rankings = [ranking for both in for_each_text if any(each.is_relevant for each in both) for ranking in both]
        return await asyncio.to_thread(self._merge, rankings) if rankings else []

    def _merge(self, rankings: Sequence[Ranking]) -> list[Passage]:
        """Merges by rank, since the scores have no common scale, and spreads the choice over several files."""
        scores = defaultdict[int, float](float)
        for ranking in rankings:
            for rank, id_ in enumerate(ranking.ids, start=1):
                scores[id_] += 1 / (2 + rank)
        passages, taken = self._words.passages(list(scores)), Counter[str]()
        ids = sorted((id_ for id_ in scores if id_ in passages), key=scores.__getitem__, reverse=True)
        sizes = dict(self.passages_by_file)
        collection_size = _COLLECTION_SHARE * sum(sizes.values())
        for id_ in ids:
            if sizes.get(file := passages[id_].file, 0) < collection_size:
                scores[id_] *= _SAME_FILE_DISCOUNT ** taken[file]
                taken[file] += 1
        return [passages[id_] for id_ in sorted(ids, key=scores.__getitem__, reverse=True)[:MAX_PASSAGES]]


def _texts_to_search(post: str, earlier: Sequence[str]) -> list[str]:
    """A question such as "and how much is that?", or the answer to one, may leave its subject to the thread."""
    post, *before = (
        " ".join(_ADDRESS.sub(" ", text[:_MAX_POST_CHARS]).split()) for text in (post, *earlier[::-1][:_EARLIER_POSTS])
    )
    query = Query.parse(post)
    if before and (query.is_question or (query.terms and Query.parse(before[0]).is_question)):
        last_question = [each for each in before if Query.parse(each).is_question][:1]
        return [post, " ".join([post, *before])[:_MAX_POST_CHARS], *last_question]
    return [post] if any(map(str.isalnum, post)) else []
