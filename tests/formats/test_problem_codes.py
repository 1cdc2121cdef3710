"""`ProblemCode` matches the manual. mypy rejects a code that is not in `ProblemCode`."""

import ast
import re
from pathlib import Path
from typing import get_args, get_type_hints

from genomekit.errors import Problem, ProblemCode

ROOT = Path(__file__).parents[2]
CODES = set(get_args(ProblemCode.__value__))


def test_problem_accepts_only_declared_codes():
    assert get_type_hints(Problem)["code"] is ProblemCode


def test_manual_lists_exactly_the_declared_codes():
    page = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| `([a-z-]+)` \| (?:error|warning)", page, re.MULTILINE)
    assert sorted(documented) == sorted(CODES)


def test_every_declared_code_is_used():
    literals = {
        node.value
        for path in ROOT.glob("genomekit/*/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    assert CODES - literals == set()
