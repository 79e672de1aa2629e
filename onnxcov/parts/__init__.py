"""Ready-made pre- and post-processing, and joining it onto models."""
