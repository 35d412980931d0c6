"""The assistant's tables and queries."""
