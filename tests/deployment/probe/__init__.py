"""Lets a test stop a real run half way, and watch which files a synthesis worker opens."""
