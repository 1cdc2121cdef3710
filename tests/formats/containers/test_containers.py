import bz2
import collections
import gzip
import io
import lzma
import pickle
import sys
import zipfile
import zlib

import dill
import joblib
import numpy as np
import pytest

from genomekit.errors import InvalidError
from genomekit.formats.containers import archives
from genomekit.formats.containers.compression import check_decompressed_size, decompress_data
from genomekit.formats.containers.pickles import (
    has_pickle_signature,
    peek_pickle,
    read_pickles,
    unpickle,
)
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub, list_array_items
from tests.formats.readers.samples import make_npy, make_zip

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
GRID = np.arange(24).reshape(2, 3, 4)
ARRAYS = [
    GRID.astype("f4"),
    GRID.astype(">f8"),
    np.asfortranarray(GRID.astype("i2")),
    GRID.transpose(1, 0, 2),
    GRID > 3,
    np.zeros((0, 3)),
    np.array(2.5),
]


class PlainObject:
    def __init__(self):
        self.size = 3
        self.itself = self


def get_unpickle_problem(data):
    with pytest.raises(InvalidError) as raised:
        unpickle(data)
    return raised.value.problems[0]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_builtin_values_round_trip(protocol):
    value = {
        "numbers": [0, -1, 300, 70_000, 2**70, -0.25, True, False, None],
        (-1, 2): ((), (1,), (1, 2, 3), (1, 2, 3, 4)),
        7: ["é\n\\😀", "x" * 300, b"\xff\0", list(range(2500))],
    }
    data = pickle.dumps(value, protocol)
    assert has_pickle_signature(data)
    assert unpickle(data) == (value, len(data))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_objects_become_stubs(protocol):
    values = [PlainObject(), collections.OrderedDict(a=1), collections.deque([1, 2]), len]
    plain, ordered, queue, function = unpickle(pickle.dumps(values, protocol)).value
    assert (plain.module, plain.name) == (__name__, "PlainObject")
    assert plain.attributes == {"size": 3, "itself": plain}
    assert (ordered.entries, queue.items) == ({"a": 1}, [1, 2])
    assert (function.name, function.args) == ("len", None)


def dump_with_joblib(value, protocol):
    file = io.BytesIO()
    joblib.dump(value, file, protocol=protocol)
    return file.getvalue()


@pytest.mark.parametrize("dumps", [pickle.dumps, dill.dumps, dump_with_joblib])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_numpy_numbers_are_rebuilt(dumps, protocol):
    value = [*ARRAYS, ARRAYS[0], np.float32(0.5), np.int64(-3), np.bool_(True)]
    actual = unpickle(dumps(value, protocol)).value
    for actual_item, expected_item in zip(actual, value, strict=True):
        np.testing.assert_array_equal(actual_item, expected_item)
    assert [type(number) for number in actual[-3:]] == [float, int, bool]


def test_object_array_becomes_stub():
    assert isinstance(unpickle(pickle.dumps(np.array([None, 1]))).value, PickleStub)


@pytest.mark.parametrize("dumps", [pickle.dumps, dill.dumps, dump_with_joblib])
@pytest.mark.parametrize("protocol", [2, 5])
def test_other_arrays_are_listed_or_skipped(dumps, protocol):
    names = ["é", "name"]
    encoded = np.array([name.encode() for name in names])
    text_arrays = [np.array(names), np.array(names, object), encoded]
    other_arrays = [np.zeros(2, dtype) for dtype in ("i4,f8", "i4,O", "M8[s]", "c16")]
    *arrays, last = unpickle(dumps([*text_arrays, *other_arrays, "end"], protocol)).value
    assert ([list_array_items(array) for array in arrays[:3]], last) == ([names] * 3, "end")


def test_joblib_object_arrays_cannot_nest():
    data = dump_with_joblib(np.array([None]), 2)
    wrapper = data[: data.index(b"\x80", 1)]
    assert get_unpickle_problem(wrapper * 5000).code == "damaged"


def test_binary_file_with_lzma_prefix_is_unchanged():
    data = np.array([0x5D, 2, 0, 0], "<u4").tobytes()
    assert decompress_data(data) == data


def test_python_2_text_pickle_with_crlf():
    assert unpickle(b"(lp0\r\nS'caf\\xe9\\n'\r\np1\r\naL5L\r\naI01\r\na.").value == [
        "café\n",
        5,
        True,
    ]


def test_globals_are_not_imported_or_called(tmp_path):
    target = tmp_path / "made"
    call = unpickle(f"cos\nmkdir\n(V{target}\ntR.".encode()).value
    assert (call.module, call.name, call.args) == ("os", "mkdir", (str(target),))
    unpickle(b"cthis\ns\n.")
    assert not target.exists()
    assert "this" not in sys.modules


def test_persistent_ids_are_passed_to_callback():
    assert unpickle(b"\x80\x02]K\x05Qa.", persistent_load=lambda key: key + 1).value == [6]


def test_consecutive_pickles_are_read():
    source = Source(pickle.dumps([1]) + pickle.dumps({"a": 2}, 0))
    assert read_pickles(source) == [[1], {"a": 2}]
    assert peek_pickle(source) is read_pickles(source)[0]
    assert peek_pickle(Source(b"not a pickle")) is None


EXPONENTIAL_TUPLE = b"K\x01" + b"2\x86" * 80


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"\x80\x04\x8e" + b"\xff" * 7 + b"\x7f.", "damaged"),
        (b"\x80\x05\x96\0\0\0\0\x10\0\0\0.", "damaged"),
        (b"\x80\x02j\xff\xff\xff\x7f.", "damaged"),
        (b"\x80\x02" + EXPONENTIAL_TUPLE + b".", "too-large"),
        (b"\x80\x02)" + b"\x85" * 100_000 + b".", "too-large"),
        (b"\x80\x02]2a.", "too-large"),
        (b"\x80\x02" + b"N" * 3_000_000, "too-large"),
        (
            b"c_codecs\nencode\nq\0(V" + b"x" * 999 + b"\nVlatin1\ntq\1" + b"h\0h\1R" * 9,
            "too-large",
        ),
    ],
    ids=["bytes", "bytearray", "memo", "sharing", "nesting", "cycle", "stack", "copies"],
)
def test_resource_exhausting_pickles_are_rejected(data, code):
    assert get_unpickle_problem(data).code == code


def test_large_memo_index_allocates_no_memory():
    assert unpickle(b"\x80\x02K\x01r\xff\xff\xff\xff.").value == 1


@pytest.mark.parametrize(
    "key", [EXPONENTIAL_TUPLE, b")" + b"\x85" * 200_000], ids=["shared", "deep"]
)
def test_expensive_keys_are_replaced_by_stubs(key):
    (actual,) = unpickle(b"\x80\x02}" + key + b"Ns.").value
    assert isinstance(actual, PickleStub)


def test_truncated_pickle_is_diagnosed():
    assert "truncated" in get_unpickle_problem(pickle.dumps(list(range(50)))[:40]).message


@pytest.mark.parametrize("module", [gzip, zlib, bz2, lzma])
def test_decompression_enforces_size_limit(module):
    compressed = module.compress(b"content" * 50)
    assert decompress_data(compressed) == b"content" * 50
    with pytest.raises(InvalidError, match="truncated"):
        decompress_data(compressed[:-9])
    with pytest.raises(InvalidError, match="too-large"):
        decompress_data(module.compress(bytes(17 * 2**20)))


def test_archive_arrays_must_be_numeric_and_complete():
    oversized_header = make_npy(np.zeros(1)).replace(b"(1,), }        ", b"(999999999,), }")
    source = Source(
        make_zip(
            {
                "grid.npy": make_npy(ARRAYS[2]),
                "objects.npy": make_npy(np.array([None])),
                "oversized.npy": oversized_header,
            }
        )
    )
    assert archives.list_arrays(source) == ["grid", "objects", "oversized"]
    np.testing.assert_array_equal(archives.read_array(source, "grid"), GRID)
    with pytest.raises(InvalidError, match="Python objects"):
        archives.read_array(source, "objects")
    with pytest.raises(InvalidError, match="damaged"):
        archives.read_array(source, "oversized")
    with pytest.raises(InvalidError, match="too-large"):
        archives.list_members(Source(make_zip({"bomb": bytes(17 * 2**20)})))


def test_operation_count_is_limited(monkeypatch):
    monkeypatch.setattr("genomekit.formats.containers.unpickler.MAX_OPERATIONS", 1000)
    assert get_unpickle_problem(b"\x80\x02" + b"N0" * 10_000 + b"N.").code == "too-large"


def test_attributes_include_slots():
    stub = PickleStub("module", "Class")
    stub.state = {"in_dict": 1}, {"in_slot": 2}
    assert stub.attributes == {"in_dict": 1, "in_slot": 2}


def test_size_limit_scales_with_compressed_size():
    check_decompressed_size(200 * 2**20, 2**20)
    with pytest.raises(InvalidError, match="over 200 MiB"):
        check_decompressed_size(200 * 2**20 + 1, 2**20)


def test_binary_count_with_zlib_signature_is_not_decompressed():
    data = (376).to_bytes(4, "little") + b"\xff" * 8
    assert decompress_data(data) == data


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("names", "method", "message"),
    [("aa", zipfile.ZIP_STORED, "same name"), ("a", zipfile.ZIP_BZIP2, "other than deflate")],
)
def test_unsafe_archive_is_rejected(names, method, message):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name in names:
            archive.writestr(name, "content")
    with pytest.raises(InvalidError, match=message):
        archives.list_members(Source(file.getvalue()))
