"""The common models that score a selection."""
