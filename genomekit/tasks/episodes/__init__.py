"""Episodes whose physics is a set of pure functions, and the one kernel that runs them.

The kernel evaluates a block of networks and then calls a step function through a pointer. New
physics therefore compiles only its own step function, and not the evaluator.
"""
