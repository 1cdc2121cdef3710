"""HDF5 files, read in memory within the size limit.

HDF5 can name other files in links, external storage and virtual datasets, and shared libraries in
filters. Each of those is refused before the library would follow it.
"""

import io
import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genomekit.errors import GenomekitError, InvalidError, UnsupportedError, import_extra
from genomekit.formats.containers.compression import check_decompressed_size, make_corruption_error

_MAX_OBJECTS = 20_000


@dataclass
class Hdf5Contents:
    """The objects of an HDF5 file, by their path without a leading slash.

    Attributes:
        groups: For each group, its selected attributes, each as a list of strings.
        arrays: Each dataset, or None if it does not hold plain numbers.
    """

    groups: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    arrays: dict[str, np.ndarray | None] = field(default_factory=dict)


def read_hdf5(
    data: bytes, attribute_names: re.Pattern[str], skipped_paths: re.Pattern[str]
) -> Hdf5Contents:
    """Return the objects of the HDF5 file `data`, except for the trees at `skipped_paths`.

    Raises:
        UnsupportedError: An object refers to another file or needs a filter plugin.
        InvalidError: The file is corrupt or exceeds a size limit.
        MissingDependencyError: h5py is not installed.
    """
    h5py = import_extra("h5py", "keras")
    try:
        with h5py.File(io.BytesIO(data), "r") as file:
            _check_global_heaps(data, length_size=file.id.get_create_plist().get_sizes()[1])
            return _Hdf5Reader(h5py, len(data)).read_tree(file, attribute_names, skipped_paths)
    except GenomekitError:
        raise
    except Exception as error:  # h5py maps the library's errors to many built-in types.
        message = f"the HDF5 file is corrupt or truncated ({str(error)[:200]})"
        raise make_corruption_error(message) from None


def _check_global_heaps(data: bytes, length_size: int) -> None:
    """Raise `ValueError` for a heap of strings that the HDF5 library would parse forever.

    The library advances by the size of each object in the heap, and does not check that it is
    positive. The layout is that of "Global Heap" in the HDF5 file format specification.
    """
    header_size = math.ceil((8 + length_size) / 8) * 8
    remaining_steps = len(data) // 8

    def read_size(header_offset: int) -> int:
        return int.from_bytes(data[header_offset + 8 : header_offset + 8 + length_size], "little")

    for signature in re.finditer(rb"GCOL\x01", data):
        offset, end = (
            signature.start() + header_size,
            signature.start() + read_size(signature.start()),
        )
        while offset + header_size <= end <= len(data):
            size = read_size(offset)
            is_free_space = data[offset : offset + 2] == b"\0\0"  # Its size includes its header.
            step = size if is_free_space else header_size + (size + 7) // 8 * 8
            if not 0 < step <= end - offset or (remaining_steps := remaining_steps - 1) < 0:
                raise ValueError(f"the heap object at byte {offset} has the size {size}")
            offset += step


class _Hdf5Reader:
    def __init__(self, h5py: Any, file_size: int) -> None:
        self._h5py = h5py
        self._file_size = file_size
        self._byte_count = 0

    def read_tree(
        self, file: Any, attribute_names: re.Pattern[str], skipped_paths: re.Pattern[str]
    ) -> Hdf5Contents:
        h5py, contents = self._h5py, Hdf5Contents()
        stack, object_count = [("", file)], 0
        while stack:
            group_path, group = stack.pop()
            names = filter(attribute_names.fullmatch, group.attrs)
            contents.groups[group_path] = {name: self._read_strings(group, name) for name in names}
            for name in group:
                path = f"{group_path}/{name}".removeprefix("/")
                self._count_bytes(len(path))
                if (object_count := object_count + 1) > _MAX_OBJECTS:  # Links can form a cycle.
                    message = f"the HDF5 file has over {_MAX_OBJECTS:,} objects"
                    raise InvalidError.from_problem("too-large", "$", message, "Save one model.")
                if skipped_paths.fullmatch(path):
                    continue
                # A name is resolved as a path, and a soft link may lead to an external one.
                if "/" in name or type(group.get(name, getlink=True)) is not h5py.HardLink:
                    raise _make_unsupported_error(path, "is a link, which can lead to another file")
                identifier = h5py.h5o.open(group.id, name.encode())
                if isinstance(identifier, h5py.h5g.GroupID):
                    stack.append((path, h5py.Group(identifier)))
                elif isinstance(identifier, h5py.h5d.DatasetID):
                    contents.arrays[path] = self._read_array(identifier, path)
        return contents

    def _read_array(self, identifier: Any, path: str) -> np.ndarray | None:
        h5d, h5z = self._h5py.h5d, self._h5py.h5z
        # Even the shape of a virtual dataset is read from its source files.
        properties = identifier.get_create_plist()
        if properties.get_layout() == h5d.VIRTUAL:
            raise _make_unsupported_error(
                path, "is a virtual dataset, which is stored in other files"
            )
        if properties.get_external_count():
            raise _make_unsupported_error(path, "has external storage, in another file")
        built_in = h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32, h5z.FILTER_LZF
        for index in range(properties.get_nfilters()):
            if (filter_id := properties.get_filter(index)[0]) not in built_in:
                raise _make_unsupported_error(path, f"needs a plugin for the filter {filter_id}")
        if identifier.shape is None or identifier.dtype.kind not in "fiu":
            return None
        is_chunked = properties.get_layout() == h5d.CHUNKED
        chunk_size = math.prod(properties.get_chunk()) if is_chunked else 0
        self._count_bytes(max(math.prod(identifier.shape), chunk_size) * identifier.dtype.itemsize)
        return np.asarray(self._h5py.Dataset(identifier)[()])

    def _read_strings(self, group: Any, name: str) -> list[str]:
        identifier = group.attrs.get_id(name)
        if identifier.shape is None or not self._h5py.check_string_dtype(identifier.dtype):
            return []  # h5py stores an empty list as floats.
        self._count_bytes(math.prod(identifier.shape) * identifier.dtype.itemsize)
        values = np.array(group.attrs[name], dtype=object).ravel()
        strings = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in values]
        self._count_bytes(sum(map(len, strings)))
        return strings

    def _count_bytes(self, count: int) -> None:
        self._byte_count += count
        check_decompressed_size(self._byte_count, self._file_size)


def _make_unsupported_error(path: str, cause: str) -> UnsupportedError:
    message = f"the HDF5 object {path[:200]!r} {cause}, and no other file is opened"
    return UnsupportedError.from_problem("unsupported", "$", message, "Save the model with Keras.")
