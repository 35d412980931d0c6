"""The facts folder: the owner's documents, and the search for the passages that answer a mention."""
