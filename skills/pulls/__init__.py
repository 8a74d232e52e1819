"""A pull request from its author's side: finding it, opening it, its discussion and its checks."""
