"""Claims, heartbeats, progress and cancelling, for every task."""
