"""Which values go with a branch, an outcome or a delay."""
