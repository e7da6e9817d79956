"""Moved to benchbed.data.tables.reading. This goes once its importers have switched."""

from benchbed.data.tables.reading import *  # noqa: F403
