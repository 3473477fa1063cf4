"""The results that promptfoo writes with --output, as JSON or as JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fourfold.sources.tables.harnesses.harness import Harness, Trial
from fourfold.sources.tables.names import detect_fallback_role, detect_role
from fourfold.sources.tables.nested import Row, get_field

_VARIABLE = re.compile(r"\{\{\s*([\w.]+)\s*}}")


def _is_result(row: Row) -> bool:
    return {"testIdx", "vars", "success"} <= row.keys()


def _knows(document: Row) -> bool:
    first = get_field(document, "results.results.0")
    return _is_result(first if isinstance(first, dict) else document)


def _find_truth(result: Row) -> Any:
    """Return what the answer had to equal, or else the variable that is named like a truth."""
    variables = result["vars"] or {}
    assertions = get_field(result, "testCase.assert") or ()
    expected = [each.get("value") for each in assertions if each.get("type") == "equals"]
    if len(expected) == 1:
        text = str(expected[0])
        if variable := _VARIABLE.fullmatch(text):
            return get_field(variables, variable[1])
        if "{{" not in text and not text.startswith("file://"):
            return expected[0]
    named = [n for n in variables if "truth" in (detect_role(n), detect_fallback_role(n))]
    return variables[named[0]] if len(named) == 1 else None


def _name_models(results: Sequence[Row]) -> dict[Any, str]:
    """Name each pair of a provider and a prompt by its provider and, if need be, by its number."""
    providers = {
        result.get("promptIdx", 0): get_field(result, "provider.label")
        or get_field(result, "provider.id")
        for result in results
    }
    if len(set(providers.values())) == len(providers):
        return providers
    return {index: f"{name}, column {index + 1}" for index, name in providers.items()}


def _number_tests(results: Sequence[Row]) -> dict[int, tuple[int, int | None]]:
    """Return each test's item and trial. With --repeat, every trial is logged as a test."""
    tests_by_case: dict[str, dict[int, None]] = {}
    for result in sorted(results, key=lambda result: result["testIdx"]):
        case = json.dumps(result.get("testCase") or result["vars"], sort_keys=True)
        tests_by_case.setdefault(case, {})[result["testIdx"]] = None
    is_even = len(set(map(len, tests_by_case.values()))) == 1
    return {
        test: (item, trial if is_even else None)
        for item, tests in enumerate(tests_by_case.values())
        for trial, test in enumerate(tests, 1)
    }


def _read(objects: Iterable[Row]) -> Iterator[Trial]:
    results = [
        result
        for each in objects
        for result in ([each] if _is_result(each) else each["results"]["results"])
    ]
    models, numbers = _name_models(results), _number_tests(results)
    for result in results:
        item, trial = numbers[result["testIdx"]]
        answer, model = get_field(result, "response.output"), models[result.get("promptIdx", 0)]
        yield Trial(item, _find_truth(result), answer, result, trial, model)


PROMPTFOO = Harness("promptfoo", _knows, _read)
