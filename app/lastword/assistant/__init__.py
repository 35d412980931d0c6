"""The assistant: answers questions about the account. It only reads."""
