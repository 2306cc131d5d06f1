"""Other ways to do the job."""
