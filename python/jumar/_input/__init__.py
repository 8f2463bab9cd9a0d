"""Files as people really save them, and the error for one that cannot be used."""
