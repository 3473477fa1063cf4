"""Sending a corpus through one filter, and telling a bad message from a dead filter."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from queue import SimpleQueue
from threading import Event, Thread

from fourfold.errors import InputError, quote
from fourfold.filters.adapter import Adapter, AdapterConfig, FilterDownError, ScanError
from fourfold.filters.corpus import Corpus
from fourfold.filters.journal import Journal, ScanRecord
from fourfold.filters.kinds import Filter
from fourfold.sources.mail.contents import MOST_MESSAGE_BYTES
from fourfold.sources.progress import show_progress

_FAILURES_IN_A_ROW = 10  # before the filter must show that it still works
_TOO_LARGE = ScanRecord(problem=f"larger than {MOST_MESSAGE_BYTES >> 20} MiB")
_Batch = dict[int, ScanRecord]  # by position in the corpus


class Runner:
    def __init__(
        self, filter: Filter, setup: AdapterConfig, corpus: Corpus, journal: Journal
    ) -> None:
        self.name, self._connect, self._setup = filter.name, filter.connect, setup
        self._corpus, self._journal = corpus, journal
        self._doubtful: _Batch = {}  # failures, until the filter is known to be alive
        self._last_good: int | None = None
        with self._stopping("is not ready"), closing(self._connect(setup)) as adapter:
            adapter.check()
        self.learns, self._version = adapter.learns, adapter.version

    @contextmanager
    def _stopping(self, what: str) -> Iterator[None]:
        try:
            yield
        except (FilterDownError, ScanError, TimeoutError) as error:
            raise InputError(
                f"the filter {quote(self.name)} {what}: {str(error) or 'it does not answer'}",
                "Mend that and repeat the command: it carries on where it stopped.",
            ) from None

    def _scan(self, adapter: Adapter, at: int) -> ScanRecord:
        received = self._corpus.content(self._corpus.items[at])
        if received is None:
            return _TOO_LARGE
        start = time.perf_counter()
        try:
            scan = adapter.scan(*received)
            outcome = ScanRecord(*scan[:3], version=adapter.version or self._version)
        except TimeoutError:
            outcome = ScanRecord(problem=f"no answer within {self._setup.timeout:g} s")
        except ScanError as error:
            outcome = ScanRecord(problem=str(error))
        return outcome._replace(seconds=round(time.perf_counter() - start, 6))

    def _train(self, adapter: Adapter, at: int) -> None:
        item = self._corpus.items[at]
        received = self._corpus.content(item)
        if received is not None:
            adapter.train(received[0], str(item.about.truth))

    def _record(self, adapter: Adapter, batch: _Batch, is_last: bool = False) -> None:
        failed = {at: one for at, one in batch.items() if one.problem and one != _TOO_LARGE}
        self._journal.record(self.name, {at: batch[at] for at in batch.keys() - failed.keys()})
        self._doubtful |= failed
        good = [at for at, one in batch.items() if not one.problem]
        self._last_good = good[-1] if good else self._last_good
        has_worked = self._last_good is not None
        if self._doubtful and (has_worked or is_last or len(self._doubtful) >= _FAILURES_IN_A_ROW):
            # A message that it once scanned tells whether the fault is the filter's.
            if self._last_good is None or self._scan(adapter, self._last_good).problem:
                raise FilterDownError(next(iter(self._doubtful.values())).problem)
            self._journal.record(self.name, self._doubtful)
            self._doubtful = {}

    def _in_parallel(self, todo: Sequence[int], jobs: int) -> Generator[_Batch, None, None]:
        results: SimpleQueue[tuple[int, ScanRecord] | BaseException] = SimpleQueue()
        waiting, stop = iter(todo), Event()

        def work(adapter: Adapter) -> None:
            try:
                for at in waiting:
                    if stop.is_set():
                        return
                    results.put((at, self._scan(adapter, at)))
            except BaseException as error:
                results.put(error)

        adapters = [self._connect(self._setup) for _ in range(min(jobs, len(todo)))]
        workers = [Thread(target=work, args=[adapter], daemon=True) for adapter in adapters]
        try:
            for worker in workers:
                worker.start()
            left = len(todo)
            while left:
                time.sleep(0.05)  # one write for many results
                ready = [results.get() for _ in range(results.qsize())]
                left -= len(ready)
                yield dict(each for each in ready if isinstance(each, tuple))
                for error in (each for each in ready if isinstance(each, BaseException)):
                    raise error
        finally:
            stop.set()
            for adapter, worker in zip(adapters, workers, strict=True):
                adapter.close()
                worker.join(1)
                adapter.close()  # in case it had just begun another message

    def _one_by_one(
        self, adapter: Adapter, order: Sequence[int], done: _Batch
    ) -> Generator[_Batch, None, None]:
        for at in order:
            if at not in done:
                yield {at: self._scan(adapter, at)}
            self._train(adapter, at)

    def run(self, training: Sequence[int], tests: Sequence[int], online: bool, jobs: int) -> None:
        """A scratch database is never resumed, but trained again: that cannot lose or double."""
        done = self._journal.outcomes(self.name)
        todo = [at for at in tests if at not in done]
        if not todo:
            return
        self._last_good = next((at for at, one in done.items() if not one.problem), None)
        with self._stopping("is not working"), closing(self._connect(self._setup)) as adapter:
            with show_progress(f"Training {self.name}", len(training)) as advance:
                if self.learns:
                    for at in training:
                        self._train(adapter, at)
                        advance()
            in_turn = online and self.learns
            if in_turn:
                batches = self._one_by_one(adapter, tests, done)
            else:
                batches = self._in_parallel(todo, jobs)
            with closing(batches), show_progress(self.name, len(tests), len(done)) as advance:
                for batch in batches:
                    self._record(adapter, batch)
                    for _ in batch:
                        advance()
            self._record(adapter, {}, is_last=True)
