"""The product beside its peers, as whole processes. Run `python -m benchmarks --help`."""
