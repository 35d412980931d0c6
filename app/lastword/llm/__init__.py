"""The one model client, the prompts, and structured answers."""
