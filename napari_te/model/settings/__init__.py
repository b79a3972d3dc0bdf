"""One frozen model per step: the only place for a default, its bounds and its help text."""
