"""Serving, health, jobs' pages, backup and upkeep."""
