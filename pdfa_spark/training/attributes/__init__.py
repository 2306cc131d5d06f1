"""Counting the values of attributes, and calibrating their detector."""
