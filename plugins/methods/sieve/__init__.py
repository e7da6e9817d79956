"""`sieve`, the recommended selector. docs/sieve.md gives the method."""

from benchbed.plugins.methods.sieve.estimator import Sieve

__all__ = ["Sieve"]
