"""Traces as flat arrays, and the alphabet that numbers their events."""
