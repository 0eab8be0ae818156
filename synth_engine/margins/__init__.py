"""All that crosses the line between confidential and public."""
