"""Events that come too often or too rarely in a case, in whatever order."""
