"""What the page and the terminal say of a user's own table."""
