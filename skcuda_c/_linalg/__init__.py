"""The functions of `skcuda_c.linalg` that are formulas over its factorizations."""
