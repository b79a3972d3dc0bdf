"""Matplotlib drawing, the same for the dock, the command line and export."""
