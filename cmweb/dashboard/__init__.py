"""My work, the task list and the demo."""
