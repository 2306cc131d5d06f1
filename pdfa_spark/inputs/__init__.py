"""From files, tables and lists to traces, one module a format."""
