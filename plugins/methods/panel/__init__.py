"""A small panel of features, from which extra trees and kernel ridge regression predict."""
