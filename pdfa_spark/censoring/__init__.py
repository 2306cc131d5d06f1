"""Censoring: the chances that a case began before its input, and that it is still open at the end."""
