"""Holds a package for each folder of plugin files, so that two folders may each have a `utils`.

A package's name spells its folder. Any process can therefore unpickle a plugin's classes.
"""

import logging

from benchbed.loading.snapshot import current

current()  # Its finder serves the packages below this one.
# A plugin's logger lies below benchbed's only by its name, and keeps Python's default level.
logging.getLogger(__name__).setLevel(logging.WARNING)
