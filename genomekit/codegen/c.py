"""The C99 backends, in float64 and in float32."""

import json
import re
import textwrap
from collections.abc import Iterable
from string import Template
from typing import Any, ClassVar

import numpy as np

from genomekit.codegen.imperative import INDENT
from genomekit.codegen.plan import build_plan
from genomekit.codegen.source import Expression
from genomekit.codegen.statements import BraceStatementGenerator
from genomekit.errors import ExportError
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.functions import PRIMITIVES
from genomekit.model.labels import get_input_names, get_output_names

_FILE = Template("""\
/* A neural network, written by genomekit. C99 with no allocation; link with -lm.
 *
 *     network_state state;
 *     network_reset(&state);
 *     network_call(&state, inputs, outputs);
 *
 * Include this file; or compile it separately, and define NETWORK_HEADER_ONLY where you include it.
 *
$legend
 */
#ifndef NETWORK_INCLUDED
#define NETWORK_INCLUDED

#define NETWORK_INPUTS $input_count
#define NETWORK_OUTPUTS $output_count

typedef struct {
    $real values[$state_size];
} network_state;

#ifdef __cplusplus
extern "C" {
#endif
void network_reset(network_state *state);
void network_call(network_state *state, const $real *inputs, $real *outputs);
#ifdef __cplusplus
}
#endif

#ifndef NETWORK_HEADER_ONLY
#include <math.h>
#include <string.h>
$definitions
void network_reset(network_state *state)
{
    memset(state, 0, sizeof *state);
}

void network_call(network_state *state, const $real *inputs, $real *outputs)
{
    (void)state, (void)inputs; /* Not every network reads them. */
$body
}

#endif
#endif
""")

_SORT = """\
static void network_sort($real *values, int count)
{
    for (int i = 1; i < count; i++) {
        $real value = values[i];
        int j = i;
        for (; j > 0 && values[j - 1] > value; j--)
            values[j] = values[j - 1];
        values[j] = value;
    }
}"""

_DOT = """\
static $real network_dot(const $real *weights, const $real *values, int count)
{
    $real total = 0;
    for (int i = 0; i < count; i++)
        total += $weight * values[i];
    return total;
}"""

_GATHER = """\
static $real network_gather(
    const $real *weights, const int *sources, const $real *values, int count)
{
    $real total = 0;
    for (int i = 0; i < count; i++)
        total += $weight * values[$source];
    return total;
}"""

_ASINH = """\
/* avr-libc has no asinhf. A series avoids cancellation near 0, and the asymptote overflow. */
static float network_asinh(float x)
{
    float magnitude = fabsf(x), square = x * x, result;
    if (magnitude < 0.1f)
        return x * (1.0f - square * (1.0f / 6.0f - square * 0.075f));
    if (magnitude < 1e4f)
        result = logf(magnitude + sqrtf(square + 1.0f));
    else
        result = logf(magnitude) + 0.6931472f;
    return x < 0.0f ? -result : result;
}"""

_FLASH_MACROS = Template("""\
/* On AVR, a constant table would be copied to RAM unless it is declared and read like this. */
#ifdef __AVR__
#if $byte_count > 60000
#error "The tables take $byte_count bytes, and pgm_read_float reaches only 64 KiB of flash."
#endif
#include <avr/pgmspace.h>
#define NETWORK_FLASH PROGMEM
#define NETWORK_READ_FLOAT(element) pgm_read_float(&(element))
#define NETWORK_READ_INT(element) pgm_read_word(&(element))
#else
#define NETWORK_FLASH
#define NETWORK_READ_FLOAT(element) (element)
#define NETWORK_READ_INT(element) (element)
#endif""")


class CBackend(BraceStatementGenerator):
    """Writes the body of `network_call`. In its source, `$real` stands for the number type."""

    PLACEHOLDERS: ClassVar = {
        "real": "double",
        "weight": "weights[i]",
        "source": "sources[i]",
    }
    SPELLINGS: ClassVar = {"abs": "fabs", "inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    DECLARATION = "$real {name} = {value};"
    STATE_ELEMENT = "state->values[{index}]"
    ARRAY, EMPTY_ARRAY = "$real {name}[{size}] = {literal};", "$real {name}[{size}];"
    TABLE = "static const $real {name}{shape} = {literal};"
    INDEX_TABLE = "static const int {name}{shape} = {literal};"
    DOT = "network_dot({weights}[i], {name}, {size})"
    GATHER = (
        "network_gather(network_weights + {weight_offset}, "
        "network_sources + {source_offset}, values, {count})"
    )
    SORT = "network_sort({name}, {size});"
    HELPERS: ClassVar = {
        "network_sort": _SORT,
        "network_dot": _DOT,
        "network_gather": _GATHER,
        "network_asinh": _ASINH,
    }


class Float32CBackend(CBackend):
    """Writes C without `double`, whose tables stay in the flash of an AVR microcontroller."""

    PLACEHOLDERS: ClassVar = {
        "real": "float",
        "weight": "NETWORK_READ_FLOAT(weights[i])",
        "source": "NETWORK_READ_INT(sources[i])",
    }
    SPELLINGS: ClassVar = {name: f"{name}f" for name in PRIMITIVES} | {
        "abs": "fabsf",
        "asinh": "network_asinh",
    }
    TABLE = "static const float {name}{shape} NETWORK_FLASH = {literal};"
    INDEX_TABLE = "static const int {name}{shape} NETWORK_FLASH = {literal};"
    TABLE_ELEMENT = "NETWORK_READ_FLOAT({name}[i])"
    MAX_UNROLLED_CONNECTIONS = 32  # On AVR, a separate term takes several times its table entry.

    def __init__(self) -> None:
        super().__init__()
        self._avr_table_bytes = 0

    @np.errstate(over="ignore")
    def make_constant(self, value: float) -> Expression:
        text = str(np.float32(value))
        literal = CBackend.SPELLINGS.get(text, f"{text}f")
        return Expression(literal, super().make_constant(value).precedence)

    def format_numbers(self, values: FloatArray | IntArray) -> Iterable[str]:
        if values.dtype.kind != "f":
            return super().format_numbers(values)
        return (f"{value!s}f" for value in values.astype(np.float32))

    def define_table(self, name: str, values: FloatArray | IntArray) -> str:
        self._avr_table_bytes += values.size * (4 if values.dtype.kind == "f" else 2)
        return super().define_table(name, values)

    def list_definitions(self) -> list[str]:
        if not self._avr_table_bytes:
            return super().list_definitions()
        macros = _FLASH_MACROS.substitute(byte_count=self._avr_table_bytes)
        return [macros, *super().list_definitions()]


def _check_float32_range(model: Model) -> None:
    """Raise `ExportError` if a weight or a bias of `model` overflows float32."""
    arrays: list[Any]
    if isinstance(model, Genome):
        items = build_plan(model).computations
        arrays = [[item.node.bias, *(c.weight for c in item.connections)] for item in items]
    else:
        arrays = [array for layer in model.layers for array in (layer.weights, layer.biases)]
    largest = max(float(np.abs(array).max()) for array in arrays)
    if largest > (limit := float(np.finfo(np.float32).max)):
        raise ExportError(
            f"float32 holds magnitudes up to {limit:.3g}, but a weight or bias has {largest:.3g}. "
            "Export with precision=float64."
        )


def generate_c_file(model: Model, prefix: str, precision: str = "float64") -> str:
    """Return the C source of `model`, in which every global name starts with `prefix`.

    `precision` is "float64" or "float32". Raises `ExportError` if a weight exceeds its range.
    """
    backend = CBackend()
    if precision == "float32":
        _check_float32_range(model)
        backend = Float32CBackend()
    state_size = backend.write_model(model)
    source = _FILE.safe_substitute(
        input_count=model.input_count,
        output_count=model.output_count,
        state_size=max(state_size, 1),  # C has no empty arrays.
        definitions="".join(f"\n{definition}\n" for definition in backend.list_definitions()),
        body=textwrap.indent("\n".join(backend.lines), INDENT),
    )
    source = Template(source).safe_substitute(backend.PLACEHOLDERS)
    labels = {"inputs": get_input_names(model), "outputs": get_output_names(model)}
    legend = "\n".join(
        f" * {array}[{index}]: {_escape_comment(name)}"
        for array, names in labels.items()
        for index, name in enumerate(names)
    )
    # The labels go in last, so that the prefix cannot change them.
    return Template(apply_prefix(source, prefix)).substitute(legend=legend)


def apply_prefix(source: str, prefix: str) -> str:
    """Return `source` with `prefix` for `network` in names, and in upper case in macros."""
    return source.replace("NETWORK_", f"{prefix.upper()}_").replace("network_", f"{prefix}_")


def _escape_comment(text: str) -> str:
    """Return `text` as a JSON string that neither ends a comment nor forms a trigraph."""
    pattern = r"(?<=/)\*|(?<=\*)/|(?<=\?)\?"
    return re.sub(pattern, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text))
