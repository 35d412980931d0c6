"""Settings, and the files that an operator writes."""
