"""The window with the table of cells, the gates and the conditions."""
