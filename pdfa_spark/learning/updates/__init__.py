"""Going on from an earlier model with new traces."""
