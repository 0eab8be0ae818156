"""Turns bands into synthetic records. Sees bands only."""
