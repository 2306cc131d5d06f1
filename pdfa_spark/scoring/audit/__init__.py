"""Which cases of one log are slips of something commoner in that same log."""
