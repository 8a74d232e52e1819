"""GitHub: the REST client, and copies of repositories."""
