"""The values of attributes: their counts, and the detector of unusual ones."""
