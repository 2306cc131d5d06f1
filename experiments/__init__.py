"""The experiments that check the papers' claims. Run them all with `python -m experiments`."""
