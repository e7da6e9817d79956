title: Colon tumours by gene expression
credit: Alon et al. (1999); processed by Li et al. (scikit-feature)
licence: Unclear. The repository is GPL-2.0 and gives no terms for its data
folder: colon
parts:
  - any_of:
      - name: colon.mat
        sha256: [ffcdeba03eb67cec403fa1dc9f827c22a6e2c57786bf3e01dfe1b4b3e25e0a2f]
        sources:
          - url: https://raw.githubusercontent.com/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data/colon.mat
columns: ["gene{0..1999}", class]
caveats:
  - Values are discretised to -2, 0 and 2. Nine columns repeat another.
  - The file names no genes, classes or study. The credit rests on its dimensions and class counts.
