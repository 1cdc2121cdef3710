"""scikit-learn's `MLPClassifier` and `MLPRegressor`, saved by pickle or joblib.

`discovery` finds the estimators in a file, `transformers` turns each preprocessing step into an
affine map, and `reader` folds those into the layers of the MLP.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Format, ImportContext
from genomekit.formats.readers.layered.pickled_objects import Reference
from genomekit.formats.signatures import has_sklearn_mlp
from genomekit.options import CommaSeparated, Options


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, str | list | tuple) else [value]


_References = Annotated[list[Reference], CommaSeparated, BeforeValidator(_wrap_in_list)]


class ScikitLearnReadOptions(Options):
    scaler: _References | None = Field(
        None,
        min_length=1,
        description="the scalers that the inputs pass through, in order: keys or indexes in the "
        "saved dict or tuple, or other files; or none",
    )
    target_scaler: _References | None = Field(
        None,
        min_length=1,
        description="likewise, the scalers that a regressor's targets passed through in training",
    )


def _read_estimators(source: Source, context: ImportContext) -> Contents:
    from genomekit.formats.readers.scikit_learn.reader import list_models

    return list_models(source, context.sibling_files)


FORMATS = [
    Format(
        name="scikit-learn",
        summary="an MLPClassifier or MLPRegressor with its scalers, saved by pickle or joblib",
        detect=has_sklearn_mlp,
        read=_read_estimators,
        read_options=ScikitLearnReadOptions,
    )
]
