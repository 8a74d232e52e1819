"""The paths that callers give, and reading and searching the files that they may reach."""
