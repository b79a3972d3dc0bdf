"""From pixels to per-cell channel sums: correct, segment, track, measure."""
