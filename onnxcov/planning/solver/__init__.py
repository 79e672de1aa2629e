"""Pure functions on sets of units of work. Start at `records` and `planner`."""
