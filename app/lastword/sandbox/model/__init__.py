"""A stand-in for an OpenAI-compatible model."""
