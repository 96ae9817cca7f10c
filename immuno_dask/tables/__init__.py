"""Patient tables: read from files, reshaped, and made from a cube."""
