"""Search by meaning: gets a vector for each passage, and finds the passages nearest to a post."""

import asyncio
import hashlib
import heapq
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from statistics import fmean

import structlog

from lastword.core.costs import Meter
from lastword.core.failures import Failure, Outage, Refused
from lastword.core.health import Component
from lastword.core.passages import Passage
from lastword.knowledge.search.index import CANDIDATES, Index, Ranking
from lastword.llm.config import EmbeddingConfig
from lastword.llm.embeddings import embed
from lastword.store.vectors import VectorStore

log = structlog.get_logger()

MAX_PASSAGES_BY_MEANING = 30_000
QUERY_SECONDS = 2
_BATCH_SECONDS = 120
_BATCH_TEXTS = 32
"""OpenAI takes 2,048 texts in a request, and small servers take as few as this."""
_LOADED_AT_ONCE = 2000
_SHARE_NEEDED = 0.9
"""Search by meaning waits for this share of the vectors, or it would favour the passages that were embedded first."""
_UNRELATED = "Good morning, what a lovely day!"
"""Some models rate unrelated texts 0, and others 0.7. This text's nearness to the passages gives that baseline."""
_FLOOR = 0.35
"""To be relevant, a passage must score at least this fraction of the way from that baseline to a perfect match."""


@dataclass(frozen=True)
class Progress:
    embedded: int = 0
    passages: int = 0
    ready: bool = True
    """Whether every passage has been embedded, or has been tried and has failed."""
    problem: str | None = None

    def __str__(self) -> str:
        return f"Embedded {self.embedded:,} of {self.passages:,} different passages."


@dataclass(frozen=True)
class _Searchable:
    ids: Sequence[int] = ()
    vectors: Sequence[bytes] = field(default=(), repr=False)
    floor: float = 1


class Meaning:
    def __init__(self, config: EmbeddingConfig, index: Index) -> None:
        self._config, self._index = config, index
        # numpy takes memory and time to load, so it is loaded only when search by meaning is on.
        self._pack: Callable[[Sequence[float]], bytes] = resolve_name(f"{__package__}.similarity:pack")
        self._cosines: Callable[[bytes, Sequence[bytes]], list[float]] = resolve_name(
            f"{__package__}.similarity:cosines"
        )
        self._by_file: dict[str, dict[bytes, int]] = {}
        self._wanted: dict[bytes, int] = {}
        """The digest of each passage, with its id in the index."""
        self._vectors: dict[bytes, bytes] = {}
        self._refused: set[bytes] = set()
        self._unrelated = self._digest(_UNRELATED)
        self._searchable = _Searchable()
        self._up_to_date_with: dict[bytes, int] | None = None
        self._problem: str | None = None
        self._failed_at = -math.inf

    def replace(self, file: str, passages: Mapping[int, Passage]) -> None:
        self._by_file[file] = {self._digest(_text(passage)): id_ for id_, passage in passages.items()}

    def commit(self) -> None:
        self._wanted = {digest: id_ for file in list(self._by_file.values()) for digest, id_ in file.items()}

    @property
    def digests(self) -> list[bytes]:
        return [self._unrelated, *self._wanted]

    @property
    def progress(self) -> Progress:
        wanted = self._wanted
        if len(wanted) > MAX_PASSAGES_BY_MEANING:
            limit = f"Search by meaning takes at most {MAX_PASSAGES_BY_MEANING:,} passages, so words alone are used."
            return Progress(0, len(wanted), problem=limit)
        ready = not wanted or self._up_to_date_with is wanted or self._problem is not None
        return Progress(len(wanted.keys() & self._vectors), len(wanted), ready, self._problem)

    async def rank(self, meter: Meter, texts: Sequence[str]) -> list[Ranking]:
        """A ranking for each text. Each is empty if there are no vectors yet, or the embedding service is failing."""
        searchable, nothing = self._searchable, [Ranking() for _ in texts]
        if not searchable.ids or self._is_paused:
            return nothing
        try:
            queries = await self._embed(meter, texts, QUERY_SECONDS)
        except Refused as refusal:
            # One stranger's post must not pause the search for the others. `embed_missing` will test the service.
            self._problem = str(refusal)
            return nothing
        except Outage as failure:
            await self._fail(meter, failure)
            return nothing
        return await asyncio.to_thread(lambda: [self._nearest(query, searchable) for query in queries])

    async def embed_missing(self, meter: Meter, store: VectorStore) -> None:
        """Does nothing, and sends no statement, if nothing has changed or failed since it last finished."""
        wanted = self._wanted
        if self._is_paused or (self._up_to_date_with is wanted and not self._problem):
            return
        if not 0 < len(wanted) <= MAX_PASSAGES_BY_MEANING:
            self._vectors, self._searchable, self._up_to_date_with = {}, _Searchable(), wanted
            if problem := self.progress.problem if wanted else None:
                await meter.report(Component.EMBEDDINGS, Outage(problem))
            self._problem = None
            return
        self._vectors = {digest: self._vectors[digest] for digest in self.digests if digest in self._vectors}
        try:
            await self._load(store, wanted)
            if self._problem:
                await self._embed(meter, [_UNRELATED], _BATCH_SECONDS)
            if self._missing(wanted):
                await store.in_one_process(lambda: self._embed_all(meter, store, wanted))
        except Failure as failure:
            await self._fail(meter, failure)
        self._searchable = await asyncio.to_thread(self._arrange, wanted)
        if not self._missing(wanted):
            self._up_to_date_with = wanted

    @property
    def _is_paused(self) -> bool:
        return time.monotonic() - self._failed_at < self._config.pause_seconds

    def _digest(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._config.model}\0{text}".encode()).digest()[:16]

    def _missing(self, wanted: Mapping[bytes, int]) -> list[bytes]:
        return [each for each in (self._unrelated, *wanted) if each not in self._vectors and each not in self._refused]

    async def _load(self, store: VectorStore, wanted: Mapping[bytes, int]) -> None:
        missing = self._missing(wanted)
        for start in range(0, len(missing), _LOADED_AT_ONCE):
            self._vectors |= await store.load(missing[start : start + _LOADED_AT_ONCE])

    async def _embed_all(self, meter: Meter, store: VectorStore, wanted: Mapping[bytes, int]) -> None:
        # Another process may have saved more just before it gave up the lease.
        await self._load(store, wanted)
        missing = self._missing(wanted)
        for start in range(0, len(missing), _BATCH_TEXTS):
            batch = missing[start : start + _BATCH_TEXTS]
            passages = await asyncio.to_thread(self._index.passages, [wanted[each] for each in batch if each in wanted])
            texts = [_text(passage) for passage in passages.values()]
            await self._embed_batch(meter, store, [_UNRELATED, *texts] if self._unrelated in batch else texts)
            log.info("embedding passages", left=len(missing) - start - len(batch), passages=len(wanted))

    async def _embed_batch(self, meter: Meter, store: VectorStore, texts: Sequence[str]) -> None:
        """A refused batch is halved, since it may be too large for the server or hold one text that is."""
        if not texts:
            return
        try:
            by_digest = dict(
                zip(map(self._digest, texts), await self._embed(meter, texts, _BATCH_SECONDS), strict=True)
            )
        except Refused:
            # This raises if the server refuses everything.
            await self._embed(meter, [_UNRELATED], _BATCH_SECONDS)
            if len(texts) == 1:
                self._refused.add(self._digest(texts[0]))
                return
            await self._embed_batch(meter, store, texts[: len(texts) // 2])
            await self._embed_batch(meter, store, texts[len(texts) // 2 :])
        else:
            await store.save(by_digest)
            self._vectors |= by_digest

    async def _embed(self, meter: Meter, texts: Sequence[str], seconds: float) -> list[bytes]:
        vectors = [self._pack(numbers) for numbers in await embed(self._config, meter, texts, seconds)]
        if len(self._vectors.get(self._unrelated, vectors[0])) != len(vectors[0]):
            raise Outage("The embedding server now runs another model under the same name. Change EMBED_MODEL.")
        self._problem = None
        return vectors

    async def _fail(self, meter: Meter, failure: Failure) -> None:
        self._problem = f"{failure} Until that is over, the facts are searched by words alone."
        self._failed_at = time.monotonic()
        await meter.report(Component.EMBEDDINGS, Outage(self._problem))

    def _arrange(self, wanted: Mapping[bytes, int]) -> _Searchable:
        unrelated = self._vectors.get(self._unrelated, b"")
        by_id = {
            id_: vector for each, id_ in wanted.items() if len(vector := self._vectors.get(each, b"")) == len(unrelated)
        }
        if not (unrelated and by_id) or len(by_id) < _SHARE_NEEDED * len(wanted.keys() - self._refused):
            return _Searchable()
        vectors = list(by_id.values())
        baseline = max(fmean(self._cosines(unrelated, vectors)), 0)
        return _Searchable(list(by_id), vectors, baseline + _FLOOR * (1 - baseline))

    def _nearest(self, query: bytes, searchable: _Searchable) -> Ranking:
        cosines = self._cosines(query, searchable.vectors)
        nearest = heapq.nlargest(CANDIDATES, range(len(cosines)), key=cosines.__getitem__)
        return Ranking([searchable.ids[row] for row in nearest], is_relevant=cosines[nearest[0]] >= searchable.floor)


def _text(passage: Passage) -> str:
    return f"{passage.heading}\n{passage.text}"
