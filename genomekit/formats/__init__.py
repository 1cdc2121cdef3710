"""Translation between files and the model.

- `load`, `validate`, `summary` and `save` are the entry points. `load.open_file` lists every step
  from a path to a network.
- `plugin` defines what a format provides, `registry` lists the formats and `detection` picks one,
  among the readers whose entry in `signatures` matches the content.
- `readers` has one module per tool, and `writers` one per target.
- `custom_functions` parses the argument `functions`, and derives formulas from Python functions.
- `containers` reads compressed data, archives and pickles as plain data.
- `fields`, `builder` and `activations` are shared by the readers; `verification`, `redaction` and
  `dropped_fields` by the writers.
- `tables` reads CSV.
"""
