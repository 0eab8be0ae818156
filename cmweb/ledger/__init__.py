"""What has been published from which records."""
