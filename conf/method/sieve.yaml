# Finds interactions among many decoys and chooses its own size: the recommended selector
_target_: benchbed.plugins.methods.sieve.Sieve
