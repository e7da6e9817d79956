"""Loading a plugin's code, and knowing which code that was."""
