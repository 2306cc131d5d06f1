"""The ledger: which inputs a model or a state has taken, so that none counts twice."""
