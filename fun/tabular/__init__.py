"""Feudal Q-learning on finite MDPs, checked against exact answers."""
