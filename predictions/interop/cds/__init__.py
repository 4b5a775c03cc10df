"""CDS Hooks: cards from what a record system sends. No record here is read or written."""
