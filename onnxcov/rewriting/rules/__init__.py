"""Our own lowering rules, one function each. Every module here is read."""
