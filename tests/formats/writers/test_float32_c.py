import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.c import generate_c_file
from genomekit.errors import ExportError
from genomekit.graph.conversion import to_genome
from genomekit.model import ACTIVATION_FUNCTIONS
from tests.formats.writers.export_cases import (
    MAGNITUDES,
    ExportCase,
    get_cases,
    get_structure_cases,
    make_activation_genome,
)
from tests.formats.writers.runtimes import STRICT_C_FLAGS, needs_compiler
from tests.networks import make_random_layered_model, make_random_rows

needs_avr = pytest.mark.skipif(
    not (shutil.which("avr-gcc") and shutil.which("simavr")), reason="avr-gcc or simavr is missing"
)
NO_DOUBLE_FLAGS = ["-Wdouble-promotion", "-Wfloat-conversion", "-Wunsuffixed-float-constants"]
UNO_FLAGS = ["-mmcu=atmega328p", "-Os"]
UNO_FLASH_BYTES, UNO_RAM_BYTES = 32_256, 2048  # The bootloader takes 512 bytes of flash.

# C++, as an Arduino sketch is. It prints the bits of each output on the serial port.
SKETCH = """
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>
#define NETWORK_HEADER_ONLY
#include "net.c"

static const float rows[] PROGMEM = {ROWS};

static void send(char character)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = character;
}

int main()
{
    static network_state state;
    static float inputs[NETWORK_INPUTS], outputs[NETWORK_OUTPUTS];
    UCSR0B = _BV(TXEN0);
    network_reset(&state);
    for (unsigned start = 0; start < sizeof rows / sizeof *rows; start += NETWORK_INPUTS) {
        memcpy_P(inputs, rows + start, sizeof inputs);
        network_call(&state, inputs, outputs);
        for (unsigned index = 0; index < NETWORK_OUTPUTS; index++) {
            uint32_t bits;
            memcpy(&bits, outputs + index, 4);
            send('=');
            for (int shift = 28; shift >= 0; shift -= 4) {
                uint8_t digit = bits >> shift & 15;
                send(digit < 10 ? '0' + digit : 'a' + digit - 10);
            }
            send('\\n');
        }
    }
    sleep_mode(); // With interrupts disabled, this ends the simulation.
}
"""


def make_activation_case():
    # The bit arithmetic of schraudolph_sigmoid needs more digits than float32 has.
    shapes = [shape for shape in ACTIVATION_FUNCTIONS if shape != "schraudolph_sigmoid"]
    magnitudes = MAGNITUDES[MAGNITUDES <= 40]
    return ExportCase(make_activation_genome(shapes), np.append(magnitudes, -magnitudes)[:, None])


def make_dense_case():
    """Return a model whose weights take seven times the RAM of an Uno."""
    model = make_random_layered_model(0, (20, 64, 32, 4), "softsign", softmax=True)
    return ExportCase(model, make_random_rows(0, 2, 20))


@needs_compiler
def test_sources_have_no_double_and_match_their_models(tmp_path):
    cases = get_structure_cases() | {"activations": make_activation_case()}
    for name, case in (get_cases() | cases).items():
        source = generate_c_file(case.model, name, "float32")
        assert "double" not in source
        (tmp_path / f"{name}.c").write_text(source)
    flags = [*STRICT_C_FLAGS, *NO_DOUBLE_FLAGS, "-shared", "-fPIC", "-o", "all.so"]
    subprocess.run(["gcc", *flags, *tmp_path.glob("*.c"), "-lm"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "all.so"))
    for name, case in cases.items():
        state = np.full(100, np.nan, np.float32)
        outputs = np.zeros((len(case.rows), case.model.output_count), np.float32)
        library[f"{name}_reset"](state.ctypes)
        for row, output in zip(case.rows.astype(np.float32), outputs, strict=True):
            library[f"{name}_call"](state.ctypes, row.ctypes, output.ctypes)
        case.assert_matches(outputs, name, 2e-5)


@needs_avr
@pytest.mark.parametrize(
    "name", ["recurrent", "aggregations", "dense_recurrent", "activations", "dense"]
)
def test_export_runs_on_an_arduino_uno_with_its_weights_in_flash(name, tmp_path):
    cases = {"activations": make_activation_case(), "dense": make_dense_case()}
    case = (get_structure_cases() | cases)[name]
    (tmp_path / "net.c").write_text(generate_c_file(case.model, "network", "float32"))
    rows = ", ".join(map(repr, case.rows.ravel().tolist()))
    (tmp_path / "sketch.cpp").write_text(SKETCH.replace("ROWS", rows))

    def run_tool(*command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": 120}
        result = subprocess.run(command, cwd=tmp_path, text=True, **options)
        assert result.returncode == 0, result.stdout
        return result.stdout

    run_tool("avr-gcc", *UNO_FLAGS, *STRICT_C_FLAGS, "-c", "net.c")
    run_tool("avr-gcc", *UNO_FLAGS, "sketch.cpp", "net.o", "-o", "sketch.elf", "-lm")
    text_size, data_size, bss_size = map(int, run_tool("avr-size", "sketch.elf").split()[6:9])
    assert text_size <= UNO_FLASH_BYTES
    assert data_size == 0  # Nothing is copied from flash to RAM.
    assert bss_size <= UNO_RAM_BYTES // 8
    serial_output = run_tool("simavr", "-m", "atmega328p", "-f", "16000000", "sketch.elf")
    data = bytes.fromhex("".join(re.findall("=([0-9a-f]{8})", serial_output)))
    case.assert_matches(np.frombuffer(data, ">f4"), name, 2e-5)


@needs_avr
def test_tables_beyond_the_reach_of_flash_reads_fail_to_compile_for_avr(tmp_path):
    model = make_random_layered_model(0, (75, 75, 75, 75))
    (tmp_path / "net.c").write_text(generate_c_file(model, "network", "float32"))
    command = ["avr-gcc", "-mmcu=atmega2560", "-fsyntax-only", "net.c"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "The tables take 68400 bytes" in result.stderr


@needs_compiler
def test_command_verifies_tables_that_it_loads_in_binary(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("genomekit.formats.writers.c._MAX_COMPILED_TABLE_LENGTH", 0)
    gk.save(get_cases()["dense_recurrent"].model, tmp_path / "net.json")
    options = "--option", "precision=float32", "--option", "prefix=brain"
    result = cli("convert", tmp_path / "net.json", "-o", tmp_path / "net.c", *options)
    assert re.search(r"largest difference \S+e-0[78] on 100 probe rows", result.stdout)


@pytest.mark.parametrize("convert", [to_genome, lambda model: model])
def test_weight_beyond_float32_is_rejected(convert, tmp_path):
    model = convert(gk.LayeredModel(layers=[gk.Layer(weights=[[-1e39]], biases=[0.0])]))
    with pytest.raises(ExportError, match=r"has 1e\+39. Export with precision=float64"):
        gk.save(model, tmp_path / "net.c", precision="float32")


@needs_compiler
def test_inputs_that_float32_cannot_resolve_are_rejected(tmp_path):
    layer = gk.Layer(weights=[[1.0]], biases=[-1.7e9], activation="tanh")
    with pytest.raises(ExportError, match="float32 is too coarse"):
        gk.save(gk.LayeredModel(layers=[layer]), tmp_path / "net.c", precision="float32")
