"""The Copilot Extension protocol."""
