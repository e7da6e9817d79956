title: Prostate tumours by gene expression
credit: Singh et al. (2002); processed by Li et al. (scikit-feature)
licence: Unclear. The repository is GPL-2.0 and gives no terms for its data
folder: prostate_ge
parts:
  - any_of:
      - name: Prostate-GE.mat
        sha256: [050b598534dbc662f23e30f39b41354b61d02ab8567837bcf9b1091c1c636ab4]
        sources:
          - url: https://raw.githubusercontent.com/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data/Prostate-GE.mat
columns: ["gene{0..5965}", class]
caveats:
  - 32% of the cells sit on a floor of 1.0.
  - The file names no genes, classes or study. The credit rests on its dimensions and class counts.
