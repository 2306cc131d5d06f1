"""Work that goes on from run to run: the ledger of inputs, updates, carried cases and streams."""
