"""Plumbing that knows nothing of git or of a change."""
