"""The ways in. Each only translates between its protocol and the agent or the registry."""
