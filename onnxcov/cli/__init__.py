"""One thin module per verb: options in, a call, a renderer out."""
