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

# The run stops after this many failures if no scan has succeeded yet.
_FAILURES_IN_A_ROW = 10
_TOO_LARGE = ScanRecord(problem=f"larger than {MOST_MESSAGE_BYTES >> 20} MiB")
_Batch = dict[int, ScanRecord]  # by position in the corpus


class Runner:
    """Trains and scans with one filter, and records the results in the journal."""

    def __init__(
        self, filter: Filter, setup: AdapterConfig, corpus: Corpus, journal: Journal
    ) -> None:
        self.name, self._connect, self._setup = filter.name, filter.connect, setup
        self._corpus, self._journal = corpus, journal
        # Failures wait here until the filter is known to be alive.
        self._pending_failures: _Batch = {}
        self._last_good: int | None = None
        with self._stop_on_failure("is not ready"), closing(self._connect(setup)) as adapter:
            adapter.check()
        self.learns, self._version = adapter.learns, adapter.version

    @contextmanager
    def _stop_on_failure(self, what: str) -> Iterator[None]:
        """Turn a filter's failure into an InputError that says the filter `what`."""
        try:
            yield
        except (FilterDownError, ScanError, TimeoutError) as error:
            raise InputError(
                f"the filter {quote(self.name)} {what}: {str(error) or 'it does not answer'}",
                "Mend that and repeat the command: it carries on where it stopped.",
            ) from None

    def _scan(self, adapter: Adapter, position: int) -> ScanRecord:
        received = self._corpus.content(self._corpus.items[position])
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

    def _train(self, adapter: Adapter, position: int) -> None:
        item = self._corpus.items[position]
        received = self._corpus.content(item)
        if received is not None:
            adapter.train(received[0], str(item.about.truth))

    def _record(self, adapter: Adapter, batch: _Batch, is_last: bool = False) -> None:
        """Journal a batch, holding failures back until the filter is known to be working."""
        failed = {
            position: record
            for position, record in batch.items()
            if record.problem and record != _TOO_LARGE
        }
        self._journal.record(
            self.name, {position: batch[position] for position in batch.keys() - failed.keys()}
        )
        self._pending_failures |= failed
        good = [position for position, record in batch.items() if not record.problem]
        self._last_good = good[-1] if good else self._last_good
        has_worked = self._last_good is not None
        if self._pending_failures and (
            has_worked or is_last or len(self._pending_failures) >= _FAILURES_IN_A_ROW
        ):
            # Rescanning a message that worked before shows whether the filter is at fault.
            if self._last_good is None or self._scan(adapter, self._last_good).problem:
                raise FilterDownError(next(iter(self._pending_failures.values())).problem)
            self._journal.record(self.name, self._pending_failures)
            self._pending_failures = {}

    def _scan_in_parallel(self, todo: Sequence[int], jobs: int) -> Generator[_Batch, None, None]:
        """Scan with up to `jobs` threads, and yield the results in batches as they arrive."""
        results: SimpleQueue[tuple[int, ScanRecord] | BaseException] = SimpleQueue()
        positions, stop = iter(todo), Event()

        def work(adapter: Adapter) -> None:
            try:
                for position in positions:
                    if stop.is_set():
                        return
                    results.put((position, self._scan(adapter, position)))
            except BaseException as error:
                results.put(error)

        adapters = [self._connect(self._setup) for _ in range(min(jobs, len(todo)))]
        workers = [Thread(target=work, args=[adapter], daemon=True) for adapter in adapters]
        try:
            for worker in workers:
                worker.start()
            remaining = len(todo)
            while remaining:
                # Let results accumulate, so that one write records many.
                time.sleep(0.05)
                ready = [results.get() for _ in range(results.qsize())]
                remaining -= len(ready)
                yield dict(result for result in ready if isinstance(result, tuple))
                errors = [result for result in ready if isinstance(result, BaseException)]
                if errors:
                    raise errors[0]
        finally:
            stop.set()
            for adapter, worker in zip(adapters, workers, strict=True):
                adapter.close()
                worker.join(1)
                # Close again, in case the worker had just begun another message.
                adapter.close()

    def _scan_online(
        self, adapter: Adapter, order: Sequence[int], done: _Batch
    ) -> Generator[_Batch, None, None]:
        """Scan each message and then train on it, in order."""
        for position in order:
            if position not in done:
                yield {position: self._scan(adapter, position)}
            self._train(adapter, position)

    def run(self, training: Sequence[int], tests: Sequence[int], online: bool, jobs: int) -> None:
        """Train on the `training` positions, then scan those in `tests` that have no result yet.

        With `online`, a learning filter also trains on each test message after scanning it. A
        resumed run retrains from scratch, so that no message is learned twice or missed.
        """
        done = self._journal.outcomes(self.name)
        todo = [position for position in tests if position not in done]
        if not todo:
            return
        self._last_good = next(
            (position for position, record in done.items() if not record.problem), None
        )
        with (
            self._stop_on_failure("is not working"),
            closing(self._connect(self._setup)) as adapter,
        ):
            with show_progress(f"Training {self.name}", len(training)) as advance:
                if self.learns:
                    for position in training:
                        self._train(adapter, position)
                        advance()
            if online and self.learns:
                batches = self._scan_online(adapter, tests, done)
            else:
                batches = self._scan_in_parallel(todo, jobs)
            with closing(batches), show_progress(self.name, len(tests), len(done)) as advance:
                for batch in batches:
                    self._record(adapter, batch)
                    for _ in batch:
                        advance()
            self._record(adapter, {}, is_last=True)
