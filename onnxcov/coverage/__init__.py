"""Which uses and models a profile supports, and what the others wait for."""
