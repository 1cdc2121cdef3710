"""Balancing two poles that stand side by side on one cart (Wieland, 1991)."""
