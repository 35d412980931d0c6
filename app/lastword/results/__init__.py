"""How the replies were received, what the operator made of the drafts, and what it all cost."""
