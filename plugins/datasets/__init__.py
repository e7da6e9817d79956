"""The built-in data sets, each a function that returns a Dataset."""
