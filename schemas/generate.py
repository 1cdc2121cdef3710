"""Write the JSON Schemas and the function tables in README.md. Run it with `make schemas`."""

import json
import re
from pathlib import Path

from genomekit.formats.readers.native import DOCUMENT_KINDS
from genomekit.model import ACTIVATION_FUNCTIONS, AGGREGATIONS
from genomekit.model.activation import FORMULA_SHAPE
from genomekit.model.formula_parser import DERIVED_FUNCTIONS

DIRECTORY = Path(__file__).parent

BUILT_IN_SHAPE = {"properties": {"shape": {"not": {"const": FORMULA_SHAPE}}}}
BUILT_IN_ITEMS = {"items": {"properties": {"activation": BUILT_IN_SHAPE}}}
BUILT_IN_NETWORK = {"nodes": BUILT_IN_ITEMS, "layers": BUILT_IN_ITEMS}
WITHOUT_FORMULAS = {
    "description": "Version 1 has no formula activations.",
    "properties": BUILT_IN_NETWORK | {"members": {"items": {"properties": BUILT_IN_NETWORK}}},
}


def generate_schema(kind):
    schema = DOCUMENT_KINDS[kind].model_json_schema()
    # These fields have defaults in Python, but a file must state them, and a member its kind.
    schema["required"] = ["format", "version", "kind", *schema["required"]]
    for name, definition in [(None, schema), *schema["$defs"].items()]:
        if name in ("Genome", "LayeredModel"):
            definition["required"].insert(0, "kind")
        if "description" in definition:  # The rest of a docstring is about the Python class.
            definition["description"] = definition["description"].partition("\n\n")[0]
    schema |= {"if": {"properties": {"version": {"const": 1}}}, "then": WITHOUT_FORMULAS}
    schema["$defs"]["Activation"] |= {
        "if": {"properties": {"shape": {"const": FORMULA_SHAPE}}},
        "then": {"required": ["formula"], "properties": {"formula": {"type": "string"}}},
        "else": {"properties": {"formula": {"type": "null"}}},
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=2) + "\n"


def format_function_row(name, function):
    default = "" if function.parameter is None else function.parameter
    return f"| `{name}` | `{function.formula}` | {default} |"


def generate_specification():
    tables = {
        "shapes": [
            "| Shape | Formula | Default `p` |\n| --- | --- | --- |",
            *(format_function_row(*item) for item in ACTIVATION_FUNCTIONS.items()),
        ],
        "functions": [
            "| Function | Definition |\n| --- | --- |",
            *(f"| `{name}(x)` | `{formula}` |" for name, formula in DERIVED_FUNCTIONS.items()),
        ],
        "aggregations": [
            "| Aggregation | Value |\n| --- | --- |",
            *(f"| `{name}` | {description} |" for name, description in AGGREGATIONS.items()),
        ],
    }
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + "\n".join(tables[match[2]]) + "\n" + match[3],
        (DIRECTORY / "README.md").read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


def generate_files():
    schemas = {f"{kind}.schema.json": generate_schema(kind) for kind in DOCUMENT_KINDS}
    return {"README.md": generate_specification()} | schemas


if __name__ == "__main__":
    for name, text in generate_files().items():
        (DIRECTORY / name).write_text(text, encoding="utf-8")
