"""Folding and lowering: what a model needs once it is rewritten, and the rewriting itself."""
