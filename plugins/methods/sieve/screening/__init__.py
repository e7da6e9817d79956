"""From the residuals of some draws to the terms that the chains are offered next."""
