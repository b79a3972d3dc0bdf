"""Time-resolved transfer entropy between single-cell biosensor traces."""
