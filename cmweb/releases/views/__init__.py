"""Pages for the officers who release, and for the researchers who read."""
