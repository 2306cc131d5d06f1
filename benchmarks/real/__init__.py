"""The real-log bench: what must hold on any log with dates, checked with no labels."""
