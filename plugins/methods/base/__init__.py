"""What the built-in methods share. A user's method needs none of it."""
