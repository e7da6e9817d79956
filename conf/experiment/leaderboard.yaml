# The main selectors on every real data set
title: Feature selectors on real data
overrides:
  - method=sieve,agl,lasso,forest,mutual_info,svm
  - dataset=ilpd,sonar,iono,pen,glass,house,diabetes,mfeat,pop,divorce,wdbc,wine,airfoil,mice,madelon,colon,leukemia,prostate
notes:
  - forest and svm use every column. mutual_info keeps its default top_k.
