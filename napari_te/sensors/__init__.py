"""From channel sums to reporter traces: formulas, calibration, baseline, quality control."""
