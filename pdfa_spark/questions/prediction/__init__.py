"""What follows a prefix, or each running case of a log."""
