title: Mice Protein Expression
credit: C. Higuera, K. Gardiner, K. Cios
licence: CC BY 4.0
folder: mice
parts:
  - any_of:
      - name: Data_Cortex_Nuclear.csv
        sha256: [1d6722b089db85dccfcb84d62e7299dcffd17b41223c3da54321890b63fff7ad]
        sources:
          - url: https://raw.githubusercontent.com/lasso-net/lassonet/f2bf7d21274b21519dddc52e759a137b1aa868c4/examples/Data_Cortex_Nuclear.csv
      - name: Data_Cortex_Nuclear.xls
        sha256:
          - af7e7fa94ffb82f4edb4590d46d9c9075b71b2c3ede8d37934bef569c251e3c1  # UCI's
          - e3fe206e14f2d82a5eef9316787a6d8e68a3839b041979f31886c8de3e9466f2  # saved again by Excel
        sources:
          - url: https://archive.ics.uci.edu/static/public/342/mice+protein+expression.zip
            member: Data_Cortex_Nuclear.xls
warnings:
  - Each of the 72 mice has 15 rows. Splitting by row (dataset.grouped=false) inflates every score.
caveats:
  - >-
    The header names the columns. Genotype, Treatment and Behavior spell out the class, and are
    dropped.
  - >-
    1,396 cells are missing. LassoNet's published loader fills them from rows of the same class,
    which leaks the label, so its scores are not comparable with ours.
  - ARC_N and pS6_N are identical.
