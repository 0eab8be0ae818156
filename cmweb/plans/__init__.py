"""Policies, recipes and margins."""
