# A first comparison, in about a minute and with no download
title: Group lasso and its adaptive forms beside an SVM
overrides:
  - method=gl,erm_agl,agl,svm
  - dataset=nn,xor,pcirc,wdbc,wine
  - protocol.repeats=5
