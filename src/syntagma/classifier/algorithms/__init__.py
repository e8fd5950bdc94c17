"""Features, the solver and calibration."""
