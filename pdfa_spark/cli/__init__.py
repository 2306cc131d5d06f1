"""The pdfa-spark command. These modules import the heavy libraries only once a command runs."""
