"""Open cases carried from run to run, so that each is judged and learned whole. `run.py` is the way in."""
