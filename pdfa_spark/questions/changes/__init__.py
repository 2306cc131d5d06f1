"""When the process of one log changed, or how groups of its cases differ."""
