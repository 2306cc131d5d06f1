"""The comparison of two samples of cases, which `diff` and `changes` share."""
