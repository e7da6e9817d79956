"""Hydra configuration: the groups method, dataset, protocol and experiment."""
