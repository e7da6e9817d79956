# Leaderboard: does each method rank the true columns first, on problems that others wrote?
title: Recovery on problems by others
overrides:
  - method=sieve,agl,gl,lasso,forest,boosting,mutual_info,mrmr,hsic_lasso,deep_lasso,stg,products,multisurf,susie,ipss,knockoffs,dcrt,cfi,ebm_quick,bart_quick,random
  - protocol=full
  - time_limit=120
  - stats.metric=selection_ap
sweeps:
  - - dataset=tsang
    - dataset.base=F1,F2,F3,F4,F5,F6,F7,F8,F9,F10
  - - dataset=l2x
    - dataset.base=Syn1,Syn2,Syn3,Syn4,Syn5,Syn6
  - - dataset=rebate
    - dataset.base=xor_3,xor_4,xor_5,9Class,MA_a,epi_order,imb_0.9,NA_0.5,sd_0.8,Features_a_100_,additive_4,s_400_her_0.1_maf_0.2_EDM-1,Heterogeneity_a_20_s_1600_h_0.4MAF_0.2_r_75,mainEff_a_20_s_1600_her_0.05_maf_0.2_EDM-1
  - - dataset=markov_blanket
    - dataset.base=alarm,insurance,hepar2,hailfinder,win95pts,andes,pigs,ecoli70,arth150
  # The slowest method takes every third problem of each family, from the first.
  - - method=loco
    - dataset=tsang
    - dataset.base=F1,F4,F7,F10
  - - method=loco
    - dataset=l2x
    - dataset.base=Syn1,Syn4
  - - method=loco
    - dataset=rebate
    - dataset.base=xor_3,9Class,imb_0.9,Features_a_100_,Heterogeneity_a_20_s_1600_h_0.4MAF_0.2_r_75
  - - method=loco
    - dataset=markov_blanket
    - dataset.base=alarm,hailfinder,pigs
