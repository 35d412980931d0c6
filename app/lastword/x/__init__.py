"""Everything that knows how X talks: signatures, event formats, auth, errors and the one client."""
