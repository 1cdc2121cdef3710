"""Matching the spellings of classes and categories."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from genomekit.tasks.data.tables.headers import normalize_label, normalize_spelling

_MIN_DOMINANT_FRACTION = 0.85


def match_spellings(texts: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """Return the index in `names` of each text: its own spelling, or its only match in any case."""
    index_by_spelling = {normalize_spelling(name): index for index, name in enumerate(names)}
    labels = list(map(normalize_label, names))
    label_counts = Counter(labels)
    index_by_label = {label: i for i, label in enumerate(labels) if label_counts[label] == 1}
    spellings = {text: normalize_spelling(text) for text in texts}
    indices = {
        text: index_by_spelling.get(spelling, index_by_label.get(spelling.casefold()))
        for text, spelling in spellings.items()
    }
    return {text: index for text, index in indices.items() if index is not None}


def group_case_variants(row_counts: Counter[str]) -> dict[str, list[str]]:
    """Return the spellings in `row_counts` by their `normalize_label`, the most common first."""
    variants = defaultdict(list)
    for spelling, _ in row_counts.most_common():
        variants[normalize_label(spelling)].append(spelling)
    return variants


def are_spellings_equivalent(word: str, spellings: Sequence[str], row_counts: Counter[str]) -> bool:
    """Return whether the `spellings` of `word` in `group_case_variants` clearly mean the same.

    They do if they have one letter case, if they spell yes or no, or a word that most of its rows
    spell in one way, or that is also typed with other spacing or punctuation.
    """
    counts = [row_counts[spelling] for spelling in spellings]
    text = spellings[0].strip()
    is_standard_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    is_dominant = counts[0] > _MIN_DOMINANT_FRACTION * sum(counts)
    has_other_variation = any(spelling.casefold() != word for spelling in spellings)
    is_typo = len(word) > 2 and is_standard_case and (has_other_variation or is_dominant)
    has_case_variants = len(set(map(normalize_spelling, spellings))) > 1
    return not has_case_variants or is_typo or word in ("yes", "no", "true", "false")
