"""Tables and views of PostgreSQL, and of SQLite and DuckDB files."""
