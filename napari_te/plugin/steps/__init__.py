"""The four pages of the panel."""
