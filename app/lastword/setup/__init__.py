"""Going live: the .env file, signing in to X, the webhook and its subscriptions, and the doctor."""
