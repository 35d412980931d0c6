"""What the operator can see and do, shared by the console, the API and the commands."""
