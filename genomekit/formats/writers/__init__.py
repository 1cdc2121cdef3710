"""One module or package per target. The registry collects the list `FORMATS` from each.

The writer of a format that is also read extends the reader's `Format` with `dataclasses.replace`.
"""
