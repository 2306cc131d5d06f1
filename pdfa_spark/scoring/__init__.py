"""From a judge's verdicts to the rows and the summary of a run."""
