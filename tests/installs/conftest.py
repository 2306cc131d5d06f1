import os

collect_ignore = [] if os.environ.get("PDFA_PYTHONS") else ["test_fresh.py"]  # `make installs` runs it
