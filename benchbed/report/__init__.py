"""An analysis as files, a page and a terminal summary. It computes no statistic."""
