"""Series, uploads, and the confidential store."""
