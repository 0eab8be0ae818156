"""The forms on which a plan is edited. They give columns and levels by position."""
