"""Training steps within a memory budget."""
