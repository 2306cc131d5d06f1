"""The waits between events: their histograms, their detector, and the time that a case has left."""
