"""Planning jobs, and running their cells here or on a cluster."""
