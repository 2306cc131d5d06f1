"""The smallest edit that makes a flagged trace ordinary: finding it, and putting it into words."""
