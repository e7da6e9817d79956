title: Boston Housing
credit: D. Harrison, D. L. Rubinfeld
licence: Unclear. None was found; UCI took the data from StatLib
folder: housing
parts:
  - any_of:
      - name: housing.data
        sha256: [baadf72995725d76efe787b664e1f083388c79ba21ef9a7990d87f774184735a]
        sources:
          - url: https://archive.ics.uci.edu/ml/machine-learning-databases/housing/housing.data
          - url: https://raw.githubusercontent.com/rupakc/UCI-Data-Analysis/b2937bc0f36f570b5a6bb4049656f5239a1f334c/Boston%20Housing%20Dataset/Boston%20Housing/housing.data
columns: [CRIM, ZN, INDUS, CHAS, NOX, RM, AGE, DIS, RAD, TAX, PTRATIO, B, LSTAT, MEDV]
warnings:
  - >-
    Column B is built from a town's share of Black residents and assumes that segregation affects
    prices. Use this set only to compare with published results.
caveats:
  - >-
    The paper uses 12 of the 13 features without naming them. We leave out the binary CHAS, which is
    an inference.
  - The target is MEDV > 20, a median value in thousands of dollars. Five rows equal 20.
