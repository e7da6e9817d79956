"""Import paths that stored results and users' YAML files name."""
