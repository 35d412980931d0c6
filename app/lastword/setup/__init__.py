"""Going live: the .env file, signing in to X, the webhook, and the doctor."""
