"""Two-sample tests of steps and waits, which `diff` and `changes` share."""
