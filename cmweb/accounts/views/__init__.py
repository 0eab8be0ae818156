"""Pages for administrators, and for people about their own account."""
