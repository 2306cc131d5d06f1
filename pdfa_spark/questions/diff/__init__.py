"""What changed from one model to another, to new data, or within one log."""
