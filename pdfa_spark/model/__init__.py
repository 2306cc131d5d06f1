"""The automaton, and what can be worked out from it alone."""
