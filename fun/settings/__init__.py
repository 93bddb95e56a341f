"""From what a user gives, and what a run has stored, to checked settings."""
