"""Where each patient stands, worked out from their rows alone. Nothing here writes."""
