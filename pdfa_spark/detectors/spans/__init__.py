"""Trees of spans: their own times, their calls and their errors, and the service at fault."""
