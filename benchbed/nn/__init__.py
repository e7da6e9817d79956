"""Small networks with a group penalty, trained many at a time. Start at `train`."""
