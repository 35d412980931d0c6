"""From X into the store: webhook deliveries, the stream and the poll."""
