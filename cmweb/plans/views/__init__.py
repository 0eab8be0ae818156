"""The pages on which a plan is prepared, and the policies."""
