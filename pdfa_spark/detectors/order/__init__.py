"""Events that come where the automaton does not expect them, and their repairs."""
