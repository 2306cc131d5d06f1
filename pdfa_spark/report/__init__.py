"""The HTML report and the graph exports."""
