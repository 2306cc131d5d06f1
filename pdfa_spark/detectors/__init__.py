"""The ways in which a trace can be abnormal, their calibration, and the judge. Nothing here does I/O."""
