"""The look that every page shares: forms, charts, refusals and mail."""
