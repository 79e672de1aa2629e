"""From a census and a request to a plan, and from a plan to a roadmap."""
