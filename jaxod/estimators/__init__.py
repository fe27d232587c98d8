"""From a batch and a model to an optimum. Each way there is an `Estimator`."""
