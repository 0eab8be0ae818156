"""Synthetic microdata from coarsened margins."""
