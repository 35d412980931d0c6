"""Tells the operator about holds, halts and outages. No alert quotes a post, a draft, X or the model."""
