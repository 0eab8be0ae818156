"""Checks, submissions, findings and signatures."""
