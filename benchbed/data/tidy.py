"""Moved to benchbed.data.tables.cleaning. This goes once its importers have switched."""

from benchbed.data.tables.cleaning import *  # noqa: F403
