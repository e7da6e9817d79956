"""The answer for a user's table: one fit on all rows, and what each of its findings does."""
