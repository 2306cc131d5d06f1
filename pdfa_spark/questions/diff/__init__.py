"""What changed from one model to another, or to new data."""
