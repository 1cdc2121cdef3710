"""The compiled evaluator. Every module here imports numba, so import them on first use.

One step of one network is a chain of dependent operations, which is bound by latency. Kernels
therefore operate on `Lanes`, vectors of 32 doubles: 32 genomes of a population, or 32 input rows.
"""
