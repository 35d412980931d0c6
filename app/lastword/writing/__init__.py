"""Drafting a reply with the model, and trying the voice with no X and no database."""
