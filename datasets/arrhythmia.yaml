title: Arrhythmia
credit: H. A. Guvenir, B. Acar, H. Muderrisoglu, R. Quinlan
licence: CC BY 4.0, as others quote UCI's catalogue
folder: arrhythmia
parts:
  - any_of:
      - name: arrhythmia.data
        sha256: [a7f0f4ca289a4c58b5ed85a9adb793189acd38425828ce3dfbb70adb45f30169]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/arrhythmia/arrhythmia.data.orig
columns: ["attribute{1..279}", rhythm]
caveats:
  - Class 1 is normal (245 rows). The other classes are pooled as abnormal.
  - 408 cells are missing, and many columns are constant or nearly so.
