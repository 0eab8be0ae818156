"""Measures utility and risk against the truth. Sees true records."""
