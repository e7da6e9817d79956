# For censored times: Cox regression, with a cross-validated ridge penalty
_target_: benchbed.plugins.downstream.linear.Cox
