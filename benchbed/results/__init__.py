"""What a command found, and its stored formats."""
