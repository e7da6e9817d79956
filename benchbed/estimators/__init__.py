"""How the harness talks to any scikit-learn estimator."""
