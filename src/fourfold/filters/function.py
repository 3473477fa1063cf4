"""Using a Python callable as a filter: it takes a message's bytes and returns its result."""

import math
import numbers
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import numpy as np

from fourfold.filters.adapter import Adapter, AdapterConfig, ScanError
from fourfold.labels.vocabulary import IS_SPAM, UNSURE_WORDS, to_vocabulary_word
from fourfold.products.scan import Scan
from fourfold.sources.mail.envelope import Envelope


class FunctionAdapter(Adapter):
    """Calls a function that returns a score, a verdict or both, and may have a `train` method."""

    def __init__(self, setup: AdapterConfig, function: Any) -> None:
        super().__init__(setup)
        self._function = function
        self.learns = hasattr(function, "train")

    def check(self) -> None:
        pass

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        # Python cannot stop a thread, so one that overruns is left behind.
        answer: Future[Any] = Future()

        def call() -> None:
            try:
                answer.set_result(function(*arguments))
            except Exception as error:
                answer.set_exception(ScanError(f"crashed: {error!r}"))

        Thread(target=call, daemon=True).start()
        return answer.result(self.setup.timeout)

    def scan(self, message: bytes, envelope: Envelope) -> Scan:
        answer, parts = self._call(self._function, message), {}
        for part in answer if isinstance(answer, tuple) else (answer,):
            if isinstance(part, bool | np.bool_):
                parts["verdict"] = "spam" if part else "ham"
            elif isinstance(part, numbers.Real) and not math.isnan(part):
                parts["score"] = repr(float(part))
            elif isinstance(part, str) and to_vocabulary_word(part) in (*IS_SPAM, *UNSURE_WORDS):
                parts["verdict"] = part
            else:
                raise ScanError(f"unreadable reply: {answer!r:.80}")
        return Scan(**parts)

    def train(self, message: bytes, truth: str) -> None:
        self._call(self._function.train, message, truth)
