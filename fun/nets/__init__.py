"""Layers. None keeps recurrent state of its own."""
