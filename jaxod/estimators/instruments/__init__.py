"""Two-stage least squares for the paper's models, with earlier readings as instruments."""
