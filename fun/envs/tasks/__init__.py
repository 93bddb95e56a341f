"""Small built-in tasks, each with a known best score."""
