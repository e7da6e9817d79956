# The reference on a few columns: a candidate for the saved model.
_target_: benchbed.plugins.downstream.best.BestPanel
