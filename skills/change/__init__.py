"""A change: from the source that names it to its files, hunks, texts and merged tree."""
