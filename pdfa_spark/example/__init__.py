"""The demo, and the event log that it makes for itself."""
