"""The papers' algorithms, oracles, hard families and bounds."""
