"""Rules on what goes with a step or an outcome, found by setting what happened against what was expected."""
