"""The site. An app imports only from those listed before it in INSTALLED_APPS."""
