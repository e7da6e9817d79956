"""Moved to benchbed.data.tables.names. This goes once its importers have switched."""

from benchbed.data.tables.names import *  # noqa: F403
