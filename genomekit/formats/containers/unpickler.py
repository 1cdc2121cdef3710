"""An interpreter of pickle opcodes that builds stubs instead of objects, within resource limits.

`pickle.Unpickler` is unsafe even with `find_class` overridden: it allocates memory for any memo
index, and hashing a crafted key hangs or crashes it.
"""

import codecs
import re
import struct
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from genomekit.errors import InvalidError
from genomekit.formats.containers.stubs import (
    PickleStub,
    count_elements,
    get_item_size,
    list_array_items,
    parse_dtype,
    view_array,
)

MAX_OPERATIONS = 50_000_000
MAX_STACK = 2_000_000
MAX_DEPTH = 100
MAX_EXPANDED_ITEMS = 50_000_000


def _make_limit_error(detail: str) -> InvalidError:
    hint = "Save the network by itself, or fewer networks in one file."
    return InvalidError.from_problem("too-large", "$", f"the pickle's {detail}", hint)


_CONTAINER_TYPES = frozenset({list, tuple, dict})
_U1, _U2, _U4, _U8, _I4, _F8 = map(struct.Struct, ("<B", "<H", "<I", "<Q", "<i", ">d"))


def _decode_utf8(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogatepass")


def _decode_latin1(raw: bytes) -> str:
    return raw.decode("latin-1")


def _decode_long(raw: bytes) -> int | PickleStub:
    # Formatting a very long integer in an error message would raise `ValueError`.
    if len(raw) > 1000:
        return PickleStub("builtins", "int", (raw,))
    return int.from_bytes(raw, "little", signed=True)


def _decode_quoted(line: bytes) -> str:
    # Doubling the backslash of an unknown escape keeps the codec from warning about it.
    escaped = re.sub(rb"(\\[\\'\"nrtx])|\\", lambda match: match[1] or rb"\\", line[1:-1])
    return codecs.decode(escaped, "unicode_escape")


# Opcodes that push one value, by the encoding of their argument. Comments use `pickletools` names.
_CONSTANT_OPCODES = {ord("N"): None, 0x88: True, 0x89: False, ord(")"): ()}
_NUMBER_OPCODES = {ord("K"): _U1, ord("M"): _U2, ord("J"): _I4, ord("G"): _F8}
_LENGTH_PREFIXED_OPCODES: dict[int, tuple[struct.Struct, Callable[[bytes], Any]]] = {
    0x8C: (_U1, _decode_utf8),
    ord("X"): (_U4, _decode_utf8),
    0x8D: (_U8, _decode_utf8),
    ord("U"): (_U1, _decode_latin1),
    ord("T"): (_U4, _decode_latin1),
    ord("C"): (_U1, bytes),
    ord("B"): (_U4, bytes),
    0x8E: (_U8, bytes),
    0x96: (_U8, bytes),
    0x8A: (_U1, _decode_long),
    0x8B: (_U4, _decode_long),
}
_LINE_OPCODES: dict[int, Callable[[bytes], Any]] = {
    ord("I"): lambda line: line == b"01" if line in (b"00", b"01") else int(line),
    ord("L"): lambda line: int(line.removesuffix(b"L")),
    ord("F"): float,
    ord("S"): _decode_quoted,
    ord("V"): lambda line: line.decode("raw_unicode_escape"),
}


class RestrictedUnpickler:
    """Reads consecutive pickles from `data`, starting at `offset`, with shared limits."""

    def __init__(
        self, data: bytes, offset: int = 0, persistent_load: Callable[[Any], Any] | None = None
    ) -> None:
        self.data = data
        self.offset = offset
        self.persistent_load = persistent_load or (lambda key: PickleStub("", "persistent", (key,)))
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        self.operation_count = 0
        self.is_nested = False
        # A memo reference costs the file two bytes, so copies of memoized strings are limited.
        self.remaining_copy_bytes = 4 * len(data)

    def load(self) -> Any:
        """Return the next pickle's value. Raises `InvalidError` if it is corrupt or too large."""
        self.memo.clear()
        try:
            while not self._execute_batch(10_000):
                if self.operation_count > MAX_OPERATIONS or len(self.stack) > MAX_STACK:
                    raise _make_limit_error("operation count or stack size exceeds the limit")
            value = self.stack.pop()
        except InvalidError:
            raise
        except (EOFError, LookupError, TypeError, ValueError, struct.error) as error:
            is_at_end = self.offset >= len(self.data)
            is_truncated = is_at_end or isinstance(error, EOFError | struct.error)
            message = f"the pickle is {'truncated' if is_truncated else 'corrupt'}"
            hint = "Copy or save it again, in binary mode, and close the file after `dump`."
            path = f"byte {min(self.offset, len(self.data))}"
            raise InvalidError.from_problem("damaged", path, message, hint) from None
        _check_container_limits(value)
        return value

    def _execute_batch(self, count: int) -> bool:
        """Execute up to `count` opcodes, inlining the common ones. Return True after STOP."""
        data, offset, stack, memo = self.data, self.offset, self.stack, self.memo
        push, read_u4 = stack.append, _U4.unpack_from
        try:
            for index in range(count):
                opcode = data[offset]
                offset += 1
                if opcode == 0x68:  # BINGET
                    push(memo[data[offset]])
                    offset += 1
                elif opcode == 0x94:  # MEMOIZE
                    memo[len(memo)] = stack[-1]
                elif opcode in _NUMBER_OPCODES:
                    encoding = _NUMBER_OPCODES[opcode]
                    push(encoding.unpack_from(data, offset)[0])
                    offset += encoding.size
                elif opcode == 0x72:  # LONG_BINPUT
                    memo[read_u4(data, offset)[0]] = stack[-1]
                    offset += 4
                elif opcode in _CONSTANT_OPCODES:
                    push(_CONSTANT_OPCODES[opcode])
                elif opcode == 0x28:  # MARK
                    self.marks.append(len(stack))
                elif opcode == 0x7D:  # EMPTY_DICT
                    push({})
                elif opcode == 0x6A:  # LONG_BINGET
                    push(memo[read_u4(data, offset)[0]])
                    offset += 4
                elif opcode == 0x75:  # SETITEMS
                    self._set_items(self._pop_to_mark())
                elif opcode in (0x81, 0x52):  # NEWOBJ, REDUCE
                    arguments = stack.pop()
                    stack[-1] = self._record_call(stack[-1], arguments)
                elif opcode == 0x86:  # TUPLE2
                    last = stack.pop()
                    stack[-1] = stack[-1], last
                elif opcode == 0x2E:  # STOP
                    count = index + 1
                    return True
                else:
                    self.offset = offset
                    if opcode == 0x62:  # BUILD
                        self._set_state(stack.pop())
                    else:
                        self._execute_opcode(opcode)
                    offset = self.offset
        finally:
            self.offset = offset
            self.operation_count += count
        return False

    def _execute_opcode(self, opcode: int) -> None:
        stack = self.stack
        if opcode in _LENGTH_PREFIXED_OPCODES:
            length_encoding, decode = _LENGTH_PREFIXED_OPCODES[opcode]
            stack.append(decode(self._read_bytes(self._read_integer(length_encoding))))
            return
        if opcode in _LINE_OPCODES:
            stack.append(_LINE_OPCODES[opcode](self._read_line()))
            return
        match chr(opcode):
            case "q":  # BINPUT
                self.memo[self._read_integer(_U1)] = stack[-1]
            case "p":  # PUT
                self.memo[int(self._read_line()[:12])] = stack[-1]
            case "g":  # GET
                stack.append(self.memo[int(self._read_line()[:12])])
            case "s":  # SETITEM
                self._set_items(self._pop_values(2))
            case "t":  # TUPLE
                stack.append(tuple(self._pop_to_mark()))
            case "\x85" | "\x87":  # TUPLE1, TUPLE3
                stack.append(tuple(self._pop_values(opcode - 0x84)))
            case "]":  # EMPTY_LIST
                stack.append([])
            case "l":  # LIST
                stack.append(self._pop_to_mark())
            case "d":  # DICT
                pairs = self._pop_to_mark()
                stack.append({})
                self._set_items(pairs)
            case "a":  # APPEND
                self._append_items(self._pop_values(1))
            case "e" | "\x90":  # APPENDS, ADDITEMS
                self._append_items(self._pop_to_mark())
            case "\x8f" | "\x91":  # EMPTY_SET, FROZENSET
                items = self._pop_to_mark() if opcode == 0x91 else []
                stack.append(PickleStub("builtins", "set", ()))
                self._append_items(items)
            case "c":  # GLOBAL
                stack.append(self._read_global())
            case "\x93":  # STACK_GLOBAL
                module, name = self._pop_values(2)
                if type(module) is not str or type(name) is not str:
                    raise TypeError
                stack.append(PickleStub(module[:1000], name[:1000]))
            case "i":  # INST
                stack.append(self._record_call(self._read_global(), tuple(self._pop_to_mark())))
            case "o":  # OBJ
                cls, *arguments = self._pop_to_mark()
                stack.append(self._record_call(cls, tuple(arguments)))
            case "\x92":  # NEWOBJ_EX
                cls, positional, _ = self._pop_values(3)
                stack.append(self._record_call(cls, positional))
            case "\x82" | "\x83" | "\x84":  # EXT1, EXT2, EXT4
                extension_code = self._read_integer((_U1, _U2, _U4)[opcode - 0x82])
                stack.append(PickleStub("copyreg", str(extension_code)))
            case "P" | "Q":  # PERSID, BINPERSID
                key = _decode_latin1(self._read_line()) if opcode == ord("P") else stack.pop()
                stack.append(self.persistent_load(key))
            case "0" if self.marks and self.marks[-1] == len(stack):  # POP
                self.marks.pop()
            case "0":
                stack.pop()
            case "1":  # POP_MARK
                self._pop_to_mark()
            case "2":  # DUP
                stack.append(stack[-1])
            case "\x80" | "\x95":  # PROTO, FRAME
                self._read_bytes(1 if opcode == 0x80 else 8)
            case _:
                raise ValueError

    def _read_bytes(self, count: int) -> bytes:
        if self.offset + count > len(self.data):
            raise EOFError
        self.offset += count
        return self.data[self.offset - count : self.offset]

    def _read_integer(self, encoding: struct.Struct) -> int:
        return int(encoding.unpack(self._read_bytes(encoding.size))[0])

    def _read_line(self) -> bytes:
        end = self.data.find(b"\n", self.offset)
        if end < 0:
            raise EOFError
        # Python 2 on Windows wrote text pickles with its own line ends.
        return self._read_bytes(end + 1 - self.offset)[:-1].removesuffix(b"\r")

    def _read_global(self) -> PickleStub:
        module, name = _decode_utf8(self._read_line()), _decode_utf8(self._read_line())
        return PickleStub(module[:1000], name[:1000])

    def _pop_values(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        mark = self.marks.pop()
        items = self.stack[mark:]
        del self.stack[mark:]
        return items

    def _append_items(self, items: Iterable[Any]) -> None:
        target = self.stack[-1]
        if type(target) is PickleStub:
            target.items = target.items or []
            target = target.items
        list.extend(target, items)

    def _set_items(self, keys_and_values: list[Any]) -> None:
        target = self.stack[-1]
        if type(target) is PickleStub:
            entries = target.entries = target.entries or {}
        elif type(target) is dict:
            entries = target
        else:
            raise TypeError
        pairs = iter(keys_and_values)
        for key, value in zip(pairs, pairs, strict=True):
            entries[key if type(key) is str and len(key) < 1000 else _sanitize_key(key)] = value

    def _record_call(self, function: Any, arguments: Any) -> Any:
        if type(function) is not PickleStub or type(arguments) is not tuple:
            raise TypeError
        if not arguments:
            return PickleStub(function.module, function.name, arguments)
        match function.module.partition(".")[0], function.name, arguments:
            case "copy_reg" | "copyreg", "_reconstructor", (PickleStub() as cls, _, content):
                instance = PickleStub(cls.module, cls.name, ())
                instance.entries = content if type(content) is dict else None
                instance.items = content if type(content) is list else None
                return instance
            case "_codecs", "encode", (str() as text, str("latin1")):
                return self._restore_bytes(text)
            case "numpy", "scalar", (dtype_stub, raw) if dtype := parse_dtype(dtype_stub):
                return view_array(self._restore_bytes(raw), dtype, (), "C").item()
            case "dill", "_create_array", (_, _, (_, shape, dtype_stub, order, raw), *_) if (
                dtype := parse_dtype(dtype_stub)
            ):
                return view_array(self._restore_bytes(raw), dtype, shape, order)
            case "dill", "_load_type", (str() as name,):
                return PickleStub("builtins", name[:1000])
            case "numpy", "scalar", (PickleStub(args=(str() as code, *_)), raw) if code[:1] == "U":
                return codecs.decode(self._restore_bytes(raw)[:4000], "utf-32-le")
            case "numpy", "_frombuffer", (raw, dtype_stub, shape, order, *axes) if dtype := (
                parse_dtype(dtype_stub)
            ):
                array = view_array(raw, dtype, shape, order)
                if axes and type(axes[0]) is tuple:
                    count_elements(axes[0])  # Validates the axes like a shape.
                    return array.transpose(axes[0])
                return array
        return PickleStub(function.module, function.name, arguments)

    def _restore_bytes(self, raw: Any) -> Any:
        if type(raw) is PickleStub and raw.name == "bytes" and raw.args == ():
            return b""
        if type(raw) is not str:
            return raw
        self.remaining_copy_bytes -= len(raw)
        if self.remaining_copy_bytes < 0:
            raise _make_limit_error("strings are copied too many times")
        return raw.encode("latin-1")

    def _set_state(self, state: Any) -> None:
        stub = self.stack[-1]
        if type(stub) is not PickleStub:
            raise TypeError
        stub.state = state
        if stub.name not in ("_reconstruct", "NumpyArrayWrapper"):
            return
        match state:
            case (_, shape, dtype_stub, order, raw) if dtype := parse_dtype(dtype_stub):
                data = self._restore_bytes(raw)
            case {"shape": shape, "dtype": dtype_stub, "order": order}:
                data = self._read_joblib_data(stub, dtype_stub, shape)
                if (dtype := parse_dtype(dtype_stub)) is None:
                    # Continue as if `pickle` had saved this array.
                    stub.name, stub.state = "_reconstruct", (1, shape, dtype_stub, order, data)
                    return
            case _:
                return
        self.stack[-1] = array = view_array(data, dtype, shape, order)
        # The stub was memoized just before its state, which occupies only a few entries.
        for index in list(islice(reversed(self.memo), 40)):
            if self.memo[index] is stub:
                self.memo[index] = array

    def _read_joblib_data(self, wrapper: PickleStub, dtype_stub: Any, shape: Any) -> Any:
        """Read what joblib writes after `wrapper`: an array's bytes, or a pickle of its objects."""
        item_size = get_item_size(dtype_stub)
        if item_size is not None:
            if wrapper.attributes.get("numpy_array_alignment_bytes") is not None:
                self._read_bytes(self._read_integer(_U1))
            return self._read_bytes(count_elements(shape) * item_size)
        if self.is_nested:
            raise ValueError
        nested = RestrictedUnpickler(self.data, self.offset)
        nested.is_nested, nested.operation_count = True, self.operation_count
        nested.remaining_copy_bytes = self.remaining_copy_bytes
        array = nested.load()
        self.offset, self.operation_count = nested.offset, nested.operation_count
        self.remaining_copy_bytes = nested.remaining_copy_bytes
        return list_array_items(array)


def _sanitize_key(key: Any) -> Any:
    """Return `key`, or a stub if hashing it could be slow or overflow the stack."""
    if type(key) is tuple:
        is_safe = len(key) <= 4 and all(_is_cheap_to_hash(part, 2**31) for part in key)
    else:
        is_safe = type(key) is float or _is_cheap_to_hash(key, 2**60)
    return key if is_safe else PickleStub("builtins", "key", (key,))


def _is_cheap_to_hash(value: Any, magnitude_limit: int) -> bool:
    if type(value) is int:
        return -magnitude_limit < value < magnitude_limit
    if type(value) in (str, bytes):
        return len(value) < 1000
    return type(value) in (bool, PickleStub, type(None))


def _check_container_limits(value: Any) -> None:
    """Raise `InvalidError` unless the lists, tuples and dicts in `value` are safe to traverse."""
    sizes: dict[int, tuple[int, int]] = {}

    def measure_container(container: Any, depth: int) -> tuple[int, int]:
        if id(container) not in sizes and depth <= MAX_DEPTH:
            children = container.values() if type(container) is dict else container
            child_sizes = [
                measure_container(c, depth + 1) for c in children if type(c) in _CONTAINER_TYPES
            ]
            sizes[id(container)] = (
                len(container) + sum(size for size, _ in child_sizes),
                1 + max((height for _, height in child_sizes), default=0),
            )
        size, height = sizes.get(id(container), (0, 1))
        if depth + height > MAX_DEPTH:
            raise _make_limit_error(f"containers are cyclic, or nest over {MAX_DEPTH} deep")
        if size > MAX_EXPANDED_ITEMS:
            raise _make_limit_error(f"containers expand to over {MAX_EXPANDED_ITEMS:,} items")
        return size, height

    measure_container([value], 0)
