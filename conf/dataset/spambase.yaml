# Spam by word frequencies, 4,601 x 57, 2 classes
_target_: benchbed.plugins.datasets.standard.spambase
