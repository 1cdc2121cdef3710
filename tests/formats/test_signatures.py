"""Detection imports only the readers whose signature matches."""

import pkgutil
import random
from importlib import import_module

import pytest

from genomekit.errors import InvalidError
from genomekit.formats import readers, registry
from genomekit.formats.containers.source import Source
from genomekit.formats.signatures import SIGNATURES
from tests.formats.readers import samples
from tests.formats.readers.test_corrupt_files import corrupt_data, make_samples


def test_every_reader_module_has_a_signature():
    assert set(SIGNATURES) == {module.name for module in pkgutil.iter_modules(readers.__path__)}


def test_signature_is_true_whenever_its_module_recognises_the_content(tmp_path):
    rng = random.Random(0)
    originals = [data for data, _ in make_samples(tmp_path).values()]
    contents = originals + [corrupt_data(data, rng) for data in originals * 5]
    for source in map(Source, contents):
        for name, signature in SIGNATURES.items():
            formats = import_module(f"{readers.__name__}.{name}").FORMATS
            tests = [test for item in formats for test in (item.detect, item.resembles) if test]
            try:
                assert signature(source) or not any(test(source) for test in tests), name
            except InvalidError:
                assert source.data.startswith(b"PK")


@pytest.mark.parametrize("name", ["pendulum-neat", "sharpneat-pop"])
def test_other_readers_are_not_imported(name, monkeypatch):
    imported_names = []

    def record_import(module_name):
        imported_names.append(module_name)
        return import_module(module_name)

    monkeypatch.setattr(registry, "import_module", record_import)
    candidates = registry.list_candidate_readers(Source(samples.make_sample_files()[name][0]))
    assert name in [reader.name for reader in candidates]
    assert len(imported_names) == 1
