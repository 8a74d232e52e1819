"""Indexing a patch on disk, whichever program wrote it."""
