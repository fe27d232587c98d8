"""Least squares in many small simplices that meet only in a few shared unknowns."""
