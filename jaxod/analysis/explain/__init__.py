"""One answer from many analyses: `approaches` chooses them, and `verdicts` judges them."""
