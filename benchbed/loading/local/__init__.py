"""Holds a package for each folder of plugin files, so that two folders may each have a `utils`.

A package's name spells its folder. Any process can therefore unpickle a plugin's classes.
"""

from benchbed.loading.snapshot import current

current()  # Its finder serves the packages below this one.
