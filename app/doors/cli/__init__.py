"""The `premerge` command."""
