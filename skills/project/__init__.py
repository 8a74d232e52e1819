"""A project's own tests, linter and build: which commands there are, and running one."""
