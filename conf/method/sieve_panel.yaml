# sieve's smallest panel that predicts as well as any larger one
_target_: benchbed.plugins.methods.sieve.Sieve
goal: predict
