# What a user's findings are set beside: four kinds of model on all columns, stacked.
_target_: benchbed.plugins.downstream.best.BestModel
