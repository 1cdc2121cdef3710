"""The weights that an ONNX model keeps in another file, as PyTorch's exporter does by default.

Only a regular file in the model's own directory is opened, and never through a path or a link.
"""

import os
import re
import stat
from pathlib import Path

from onnx import GraphProto, TensorProto

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.files import MAX_BYTES
from genomekit.formats.containers.compression import check_decompressed_size, make_corruption_error

# The separators of every platform, since a model is refused on all of them or on none.
_PATH_SYNTAX = re.compile(r"[/\\:\0]|^\.{0,2}$")


def embed_external_data(graph: GraphProto, model_path: Path | None) -> set[Path]:
    """Copy the external data of `graph` into its tensors, and return the files that were read.

    Raises `UnsupportedError` for a location that must not be opened, and `InvalidError` if the
    data is missing, truncated or over the size limit.
    """
    constants = [attribute.t for node in graph.node for attribute in node.attribute]
    file_sizes: dict[Path, int] = {}
    byte_count = 0
    for tensor in filter(_has_external_data, (*graph.initializer, *constants)):
        fields = {entry.key: entry.value for entry in tensor.external_data}
        location = fields.get("location", "")
        if model_path is None or _PATH_SYNTAX.search(location):
            raise _make_unsupported_error(
                tensor, location, "is not the name of a file beside the model"
            )
        path = model_path.with_name(location)
        try:
            status = _check_regular_file(tensor, path)
            file_sizes[path] = status.st_size
            offset = int(fields.get("offset", 0))
            length = int(fields.get("length", status.st_size - offset))
            if not 0 <= offset <= offset + length <= status.st_size:
                raise make_corruption_error(
                    f"{location!r} is truncated: it has {status.st_size:,} bytes, and the tensor "
                    f"{tensor.name!r} has the offset {offset:,} and the length {length:,}"
                )
            byte_count += length
            if byte_count > MAX_BYTES:
                message = f"the external data is over {MAX_BYTES >> 20} MiB"
                raise InvalidError.from_problem("too-large", "$", message, "Use a smaller model.")
            # Many tensors can name the same bytes.
            check_decompressed_size(byte_count, sum(file_sizes.values()))
            with path.open("rb") as file:
                if not os.path.samestat(status, os.fstat(file.fileno())):
                    raise _make_unsupported_error(
                        tensor, location, "was replaced while it was opened"
                    )
                file.seek(offset)
                tensor.raw_data = file.read(length)
        except OSError as error:
            message = f"the weights are in {location!r}, which cannot be read: {error.strerror}"
            hint = "Copy that file into the model's directory, and keep its name."
            raise InvalidError.from_problem("damaged", "$", message, hint) from None
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return set(file_sizes)


def _has_external_data(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL or bool(tensor.external_data)


def _check_regular_file(tensor: TensorProto, path: Path) -> os.stat_result:
    """Return the status of `path`, or raise `UnsupportedError` if it is a link or not a file."""
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        raise _make_unsupported_error(tensor, path.name, "is a symbolic link")
    if not stat.S_ISREG(status.st_mode):
        raise _make_unsupported_error(tensor, path.name, "is not a regular file")
    if status.st_nlink > 1:
        raise _make_unsupported_error(tensor, path.name, "is a hard link")
    return status


def _make_unsupported_error(tensor: TensorProto, location: str, cause: str) -> UnsupportedError:
    return UnsupportedError.from_problem(
        "unsupported",
        f"tensor {tensor.name[:100]!r}",
        f"the weights are in another file, {location[:200]!r}, which {cause}",
        "External data is opened only from a regular file in the model's directory, named with "
        "no path. Copy the file there, or export with external_data=False.",
    )
