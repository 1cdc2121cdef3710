"""The aggregations, defined once in the operations of a backend."""

from typing import Protocol

from genomekit.model.functions import FormulaBackend

ARITHMETIC_AGGREGATIONS = ("sum", "product", "mean")
_MAX_TERMS_PER_EXPRESSION = 32  # Parsers recurse once for each term of a long sum.


class AggregatingBackend[T](FormulaBackend[T], Protocol):
    """A backend that a whole genome can be translated to."""

    def aggregate_terms(self, name: str, terms: list[T]) -> T:
        """Return the aggregation `name` of two or more `terms`."""


class SortingBackend[T](AggregatingBackend[T], Protocol):
    """A backend whose `aggregate_terms` can delegate to `translate_aggregation`."""

    def sort_values(self, values: list[T]) -> list[T]:
        """Return `values` in ascending order, or in any order if one is NaN."""


def translate_aggregation[T](backend: SortingBackend[T], name: str, terms: list[T]) -> T:
    """Return the aggregation `name` of two or more `terms`. A NaN term makes the result NaN."""
    if name in ARITHMETIC_AGGREGATIONS:
        return translate_arithmetic_aggregation(backend, name, terms)
    if name == "median":
        return _translate_median(backend, terms)
    return _translate_extremum(backend, name, terms)


def translate_arithmetic_aggregation[T](
    backend: AggregatingBackend[T], name: str, terms: list[T]
) -> T:
    """Return the aggregation `name` of `ARITHMETIC_AGGREGATIONS`, folding `terms` from the left."""
    if name == "mean":
        total = backend.aggregate_terms("sum", terms)
        return backend.apply_operation("/", total, backend.make_constant(float(len(terms))))
    operator, result = "+" if name == "sum" else "*", terms[0]
    for index, term in enumerate(terms[1:], start=1):
        if index % _MAX_TERMS_PER_EXPRESSION == 0:
            result = backend.share_value(result)
        result = backend.apply_operation(operator, result, term)
    return result


def _translate_extremum[T](backend: FormulaBackend[T], name: str, terms: list[T]) -> T:
    """Return the `max`, `min` or `maxabs` of `terms`; on a tie, the first."""
    apply = backend.apply_operation
    best = terms[0]
    for term in map(backend.share_value, terms[1:]):
        best = backend.share_value(best)
        keys = (apply("abs", term), apply("abs", best)) if name == "maxabs" else (term, best)
        is_better = apply("<" if name == "min" else ">", *keys)
        best = _propagate_nan(backend, term, apply("where", is_better, term, best))
    return best


def _translate_median[T](backend: SortingBackend[T], terms: list[T]) -> T:
    terms = list(map(backend.share_value, terms))
    ordered, middle = backend.sort_values(terms), len(terms) // 2
    result = ordered[middle]
    if len(terms) % 2 == 0:
        result = backend.aggregate_terms("mean", [ordered[middle - 1], result])
    for term in terms:
        result = _propagate_nan(backend, term, backend.share_value(result))
    return result


def _propagate_nan[T](backend: FormulaBackend[T], term: T, result: T) -> T:
    """Return `term` if it is NaN, which comparisons skip, and otherwise `result`."""
    return backend.apply_operation("where", backend.apply_operation("==", term, term), result, term)
