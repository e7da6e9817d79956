"""The built-in methods, each a scikit-learn estimator."""
