title: Two kinds of leukemia by gene expression
credit: Golub et al. (1999); processed by Li et al. (scikit-feature)
licence: Unclear. The repository is GPL-2.0 and gives no terms for its data
folder: leukemia
parts:
  - any_of:
      - name: leukemia.mat
        sha256: [eb92382fb77c968864cb0a92a2c77acde7f88ba7fe5fd5a64b98184e3a05269d]
        sources:
          - url: https://raw.githubusercontent.com/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data/leukemia.mat
columns: ["gene{0..7069}", class]
caveats:
  - Values are discretised to -2, 0 and 2. Four columns repeat another.
  - The file names no genes, classes or study. The credit rests on its dimensions and class counts.
