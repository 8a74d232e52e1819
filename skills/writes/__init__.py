"""Changing a repository, with a preview first and a way back."""
