"""From arrays to transfer entropy estimates and verdicts."""
