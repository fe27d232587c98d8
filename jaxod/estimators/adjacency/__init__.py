"""The exact one-step fit of the paper's models, from 5×5 Gram matrices."""
