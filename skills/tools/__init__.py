"""The skills themselves, a module for each toolset."""
