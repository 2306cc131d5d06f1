"""Structured Streaming of raw events: each micro-batch is one run of `score --state`."""
