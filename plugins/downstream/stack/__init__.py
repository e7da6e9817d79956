"""Stacked regression for any family: the reference, and the saved model's candidates."""
