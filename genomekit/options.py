"""The base class and field types for the options of formats, tasks and trainers."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from genomekit.errors import InvalidError, UsageError, suggest_name


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int) else value


def _reject_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _normalize_keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def make_choice_validator(choices: Iterable[str]) -> BeforeValidator:
    """Return a validator that maps text, in any letter case, to the matching one of `choices`."""
    choice_by_keyword = {choice.lower(): choice for choice in choices}

    def match_choice(value: Any) -> str:
        if (choice := choice_by_keyword.get(_normalize_keyword(str(value)))) is None:
            raise ValueError(f"expected one of {', '.join(choice_by_keyword.values())}")
        return choice

    return BeforeValidator(match_choice)


CommaSeparated = BeforeValidator(_split_commas)
"""Lets a sequence field take text such as "8,4", or a single integer."""
CaseInsensitive = BeforeValidator(_normalize_keyword)
"""Lets a `Literal` field of lower-case keywords take any letter case."""
Number = Annotated[float, BeforeValidator(_reject_boolean)]
Probability = Annotated[float, Field(ge=0, le=1)]


class UnknownOptionError(UsageError):
    """The name `option` is not among `valid_names`."""

    option: str
    valid_names: tuple[str, ...]


class Options(BaseModel):
    """A frozen set of options. Each field's `description` is its help text."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate options that are Python values or command-line text.

        Args:
            values: The value of each option that was supplied.
            owner: What takes the options, as errors name it, such as "the task pendulum".

        Raises:
            UnknownOptionError: An option's name is unknown.
            UsageError: An option's value is invalid.
        """
        for name in sorted(values.keys() - cls.model_fields.keys()):
            hint = suggest_name(name, cls.model_fields) if cls.model_fields else "It takes none."
            unknown = UnknownOptionError(f"{owner} has no option {name!r}. {hint}")
            unknown.option, unknown.valid_names = name, tuple(cls.model_fields)
            raise unknown
        try:
            return cls(**values)
        except ValidationError as error:
            raise UsageError(_describe_error(error, values, owner)) from None

    @classmethod
    def get_help(cls) -> dict[str, str]:
        """Return the help text of each option that has a `description`, by name."""
        fields = cls.model_fields.items()
        return {name: field.description for name, field in fields if field.description}


def _describe_error(error: ValidationError, values: Mapping[str, Any], owner: str) -> str:
    """Describe the first invalid field. A union field has one expectation for each member."""
    field_path = error.errors()[0]["loc"][:1]
    expectations = []
    for detail in error.errors():
        if detail["loc"][:1] != field_path:
            continue
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, InvalidError):
            expectations.append(f"{cause.problems[0].message}. {cause.problems[0].hint}")
        else:
            message = detail["msg"].removeprefix("Value error, ")
            expectations.append(message.replace("Input should be", "expected"))
    expected = ", or ".join(dict.fromkeys(expectations)).replace(", or expected ", ", or ")
    if not field_path:
        return f"invalid options for {owner}: {expected}"
    name = str(field_path[0])
    return f"{name}={values.get(name)!r} is invalid for {owner}: {expected}"
