"""Every way to run a model, behind one interface."""
