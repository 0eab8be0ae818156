"""The pages for series, uploads and extracts."""
