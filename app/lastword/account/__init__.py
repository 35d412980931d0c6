"""The bot's account on X: its credentials, its OAuth 2.0 tokens and its identity."""
