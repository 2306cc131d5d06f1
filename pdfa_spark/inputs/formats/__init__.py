"""One module a file format. Each is a `parts.Reader`."""
