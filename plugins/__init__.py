"""The built-in methods and data sets."""
