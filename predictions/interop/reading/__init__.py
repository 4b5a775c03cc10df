"""Resources as they are sent -> values of the catalogue. Nothing here reads or writes a record."""
