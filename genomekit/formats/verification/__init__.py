"""Verification that an export computes the same outputs as its source."""
