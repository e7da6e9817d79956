"""Built-in metrics that a command asks for by name."""
