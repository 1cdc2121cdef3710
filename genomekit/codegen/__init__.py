"""Translation of networks to source code, graph operators or array operations.

`plan` orders the nodes, and `steps`, `aggregations` and `layers` define a call for every backend.
`statements` writes that call in any imperative language, from the constructs of `imperative` and,
for a large genome, `tables`. A language's syntax is a module like `csharp`.
"""
