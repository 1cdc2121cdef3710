"""The C# backend. It writes C# 2, so that every release of Unity and Godot compiles the file."""

import json
import textwrap
from string import Template
from typing import ClassVar

from genomekit.codegen.imperative import INDENT
from genomekit.codegen.source import COMPARISON, Expression
from genomekit.codegen.statements import BraceStatementGenerator
from genomekit.model import Model
from genomekit.model.functions import PRIMITIVES
from genomekit.model.labels import get_input_names, get_output_names

_FILE = Template("""\
// A neural network, written by genomekit. Plain C# with no dependencies, for Unity and Godot too.
//
//     $class_name net = new $class_name();
//     double[] outputs = net.Call(inputs); // one call, in the order of InputNames and OutputNames
//     net.CallInto(inputs, outputs);       // the same into an existing array
//     net.Reset();                         // clear the state of earlier calls

// Generated formulas can have constant conditions, and test for NaN by x == x.
#pragma warning disable 162, 429, 1718

public sealed class $class_name
{
    public const int InputCount = $input_count;
    public const int OutputCount = $output_count;
    public static readonly string[] InputNames = {$input_names};
    public static readonly string[] OutputNames = {$output_names};

    readonly double[] state = new double[$state_size];

    public void Reset()
    {
        System.Array.Clear(state, 0, state.Length);
    }

    public double[] Call(double[] inputs)
    {
        double[] outputs = new double[OutputCount];
        CallInto(inputs, outputs);
        return outputs;
    }

    public void CallInto(double[] inputs, double[] outputs)
    {
        CheckLength(inputs, InputCount, "inputs");
        CheckLength(outputs, OutputCount, "outputs");
$body
    }

    static void CheckLength(double[] array, int expected, string name)
    {
        if (array == null)
            throw new System.ArgumentNullException(name);
        if (array.Length != expected)
            throw new System.ArgumentException(
                "expected " + expected + " " + name + ", got " + array.Length, name);
    }
$definitions}
""")

_DOT = """\
static double ComputeDot(double[,] weights, int row, double[] vector)
{
    double total = 0.0;
    for (int i = 0; i < vector.Length; i++)
        total += weights[row, i] * vector[i];
    return total;
}"""

_GATHER = """\
double SumConnections(int weightOffset, int sourceOffset, int count)
{
    double total = 0.0;
    for (int i = 0; i < count; i++)
        total += network_weights[weightOffset + i] * values[network_sources[sourceOffset + i]];
    return total;
}"""

_ASINH = """\
// .NET Framework has no Math.Asinh. A series avoids cancellation near 0, the asymptote overflow.
static double ComputeAsinh(double x)
{
    double magnitude = System.Math.Abs(x), square = x * x;
    if (magnitude < 0.002)
        return x * (1.0 - square * (1.0 / 6.0 - square * 0.075));
    double result = magnitude < 1e100
        ? System.Math.Log(magnitude + System.Math.Sqrt(square + 1.0))
        : System.Math.Log(magnitude) + System.Math.Log(2.0);
    return x < 0.0 ? -result : result;
}"""

_SINE = """\
// In Mono and .NET Framework, Math.Sin returns an argument beyond 9e18 unchanged.
static double ComputeSine(double x)
{
    double sine = System.Math.Sin(x);
    return System.Math.Abs(sine) > 1.0 ? System.Math.Sin(x % (2.0 * System.Math.PI)) : sine;
}"""

_POWER = """\
// IEEE 754 defines these cases as 1, where .NET Framework returns NaN.
static double ComputePower(double x, double exponent)
{
    bool isOne = x == 1.0 || exponent == 0.0 || (x == -1.0 && double.IsInfinity(exponent));
    return isOne ? 1.0 : System.Math.Pow(x, exponent);
}"""


class CSharpBackend(BraceStatementGenerator):
    """Writes the body of `CallInto`. Its definitions are members of the class."""

    SPELLINGS: ClassVar = {name: f"System.Math.{name.title()}" for name in PRIMITIVES} | {
        "asinh": "ComputeAsinh",
        "sin": "ComputeSine",
        "pow": "ComputePower",
        "inf": "double.PositiveInfinity",
        "-inf": "-double.PositiveInfinity",
        "nan": "double.NaN",
    }
    DECLARATION = "double {name} = {value};"
    STATE_ELEMENT = "state[{index}]"
    ARRAY = "double[] {name} = {literal};"
    EMPTY_ARRAY, HOISTS_ARRAYS = "readonly double[] {name} = new double[{size}];", True
    TABLE = "static readonly double[{commas}] {name} = {literal};"
    INDEX_TABLE = "static readonly int[] {name} = {literal};"
    DOT = "ComputeDot({weights}, i, {name})"
    GATHER = "SumConnections({weight_offset}, {source_offset}, {count})"
    SORT = "System.Array.Sort({name});"
    HELPERS: ClassVar = {
        "ComputeDot": _DOT,
        "SumConnections": _GATHER,
        "ComputeAsinh": _ASINH,
        "ComputeSine": _SINE,
        "ComputePower": _POWER,
    }

    def share_value(self, value: Expression) -> Expression:
        if value.precedence != COMPARISON:
            return super().share_value(value)
        name = f"condition{len(self.lines)}"
        self.lines.append(f"bool {name} = {value.text};")
        return Expression(name)


def generate_csharp_file(model: Model, class_name: str) -> str:
    """Return the source of a file that defines `model` as the class `class_name`."""
    backend = CSharpBackend()
    state_size = backend.write_model(model)
    definitions = "".join(f"\n{definition}\n" for definition in backend.list_definitions())
    # Labels are the only text from the user. Every JSON string that Python writes is one in C#.
    return _FILE.substitute(
        class_name=class_name,
        input_count=model.input_count,
        output_count=model.output_count,
        input_names=", ".join(map(json.dumps, get_input_names(model))),
        output_names=", ".join(map(json.dumps, get_output_names(model))),
        state_size=state_size,
        body=textwrap.indent("\n".join(backend.lines), 2 * INDENT),
        definitions=textwrap.indent(definitions, INDENT),
    )
