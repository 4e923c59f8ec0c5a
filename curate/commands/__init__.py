"""One module a command: its Python function and its summary."""
