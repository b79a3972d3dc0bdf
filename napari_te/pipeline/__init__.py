"""The steps in order, over the fields of an experiment."""
