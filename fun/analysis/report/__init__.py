"""Curves and tables that compare many runs."""
