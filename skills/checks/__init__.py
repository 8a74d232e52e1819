"""What is found in a change with no model."""
