"""Synthesis jobs and their evaluation."""
