"""Open cases carried from run to run, so that each is judged and learned whole. `step.py` is the way in."""
