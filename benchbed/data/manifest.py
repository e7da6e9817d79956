"""Moved to benchbed.data.download.manifest. This goes once its importers have switched."""

from benchbed.data.download.manifest import *  # noqa: F403
