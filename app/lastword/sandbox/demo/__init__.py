"""What `lastword demo` plays."""
