"""One module or package per tool. The registry collects the list `FORMATS` from each.

Each also has an entry in `formats.signatures`.
"""
