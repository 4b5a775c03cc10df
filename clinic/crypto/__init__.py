"""Keys, and the model fields that are encrypted with them."""
