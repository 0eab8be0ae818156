"""Reads a file, profiles it and applies a recipe. Sees true records."""
