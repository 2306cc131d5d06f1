"""From files, tables and lists to traces. `read.py` shows the steps.

Its modules import one way, by the layers in `pyproject.toml`.
"""
