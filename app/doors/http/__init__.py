"""What the HTTP doors share: callers, request bodies and logs."""
