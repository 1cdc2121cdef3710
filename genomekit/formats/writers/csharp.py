"""One C# file for Unity, Godot or any .NET project, verified with Mono."""

from collections.abc import Mapping
from functools import partial
from string import Template
from typing import Any

from pydantic import Field

from genomekit.codegen.csharp import generate_csharp_file
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.verification.programs import find_executable, run_probe_program
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.options import Options

_MAIN = Template("""\
static class _Probe
{
    static void Main()
    {
        byte[] data = System.IO.File.ReadAllBytes("inputs");
        var network = new $class_name();
        var inputs = new double[$class_name.InputCount];
        using (var writer = new System.IO.BinaryWriter(System.IO.File.Create("outputs")))
            for (int offset = 0; offset < data.Length; offset += 8 * inputs.Length) {
                System.Buffer.BlockCopy(data, offset, inputs, 0, 8 * inputs.Length);
                foreach (double output in network.Call(inputs))
                    writer.Write(output);
            }
    }
}
""")
_EMPTY_PROGRAM = b"static class _Probe { static void Main() {} }\n"


class CSharpWriteOptions(Options):
    class_name: str | None = Field(
        None,
        pattern="^[A-Z][A-Za-z0-9_]{0,80}$",
        description="the name of the class, with a capital first letter; default Network",
    )


def _write_csharp(model: Model, options: Mapping[str, Any]) -> Export:
    class_name = options.get("class_name", "Network")
    source = generate_csharp_file(model, class_name).encode("ascii")
    run = partial(_run_class, source, class_name)
    return Export(source, dropped=list_dropped_fields(model, {"labels"}), run=run)


def _run_class(source: bytes, class_name: str, rows: FloatArray) -> FloatArray:
    return run_probe_program(
        "the C# file",
        [
            [find_executable("Mono C# compiler", "mcs"), "-warn:0", "probe.cs", "network.cs"],
            [find_executable("Mono runtime", "mono"), "probe.exe"],
        ],
        {"network.cs": source, "probe.cs": _MAIN.substitute(class_name=class_name).encode()},
        {"network.cs": b"", "probe.cs": _EMPTY_PROGRAM},
        rows,
    )


FORMATS = [
    Format(
        name="csharp",
        summary="one C# class with no dependencies, for Unity, Godot and .NET",
        write=_write_csharp,
        write_options=CSharpWriteOptions,
        extensions=(".cs",),
    )
]
