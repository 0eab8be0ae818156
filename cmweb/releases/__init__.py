"""Approval, the catalogue, downloads and the API."""
