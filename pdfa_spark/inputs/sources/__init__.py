"""Where rows come from: files, lake tables, databases, DataFrames and data in memory."""
