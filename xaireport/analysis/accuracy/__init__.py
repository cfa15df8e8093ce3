"""How well a model predicts: overall, along its predictions, by segment and on folds."""
