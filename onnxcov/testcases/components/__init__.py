"""Small test models made from nothing: one operator, or several in a chain."""
