"""From X into the store: webhook deliveries and the poll."""
