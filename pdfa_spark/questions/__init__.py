"""What users ask of a model or a log, one module or package for each question."""
