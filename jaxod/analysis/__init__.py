"""What a fit is worth: errors, comparisons, intervals, advice and forecasts."""
