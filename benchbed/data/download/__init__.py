"""Public data sets: their manifests, and their files, verified by checksum."""

from benchbed.data.download.cache import fetch, verified_files
from benchbed.data.download.manifest import manifest_names, read_manifest

__all__ = ["fetch", "manifest_names", "read_manifest", "verified_files"]
