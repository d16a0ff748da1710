"""Our functions inside the programs that PyTorch and JAX trace, map and differentiate."""
