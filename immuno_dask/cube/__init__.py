"""The cube, patient × ic × time: drawn, solved and stored block by block, and read at any time."""
