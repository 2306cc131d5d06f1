"""What a model says about traces: scores, verdicts, predictions and change."""
