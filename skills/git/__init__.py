"""The one doorway to git, and what git says about a repository."""
