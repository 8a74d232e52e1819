"""The chat page: static files that speak `POST /api/copilot`."""
