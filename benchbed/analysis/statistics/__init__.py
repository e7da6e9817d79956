"""Tests and intervals on plain numbers. Nothing here knows of a study."""
