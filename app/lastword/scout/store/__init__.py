"""Scout's tables and queries."""
