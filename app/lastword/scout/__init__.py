"""Scout: finds threads worth a human reply. It drafts nothing and posts nothing."""
