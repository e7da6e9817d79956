# Divorce questionnaire, 170 x 54, 2 classes (Dinh and Ho)
_target_: benchbed.plugins.datasets.papers.divorce
