"""The confidential store: all that is known of an extract, encrypted under that extract's key."""
