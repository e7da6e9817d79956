# What a user's findings are set beside: the best of three kinds of model, on all columns.
_target_: benchbed.plugins.downstream.best.BestModel
