"""Mazes and other finite problems, with their exact solutions."""
