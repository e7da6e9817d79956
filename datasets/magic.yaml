title: MAGIC Gamma Telescope
credit: R. Bock
licence: CC BY 4.0, as others quote UCI's catalogue
folder: magic
parts:
  - any_of:
      - name: magic04.data
        sha256: [e9314b7ebd4b4b59a3b3d65f7316663963777b16a46786877651dbbaa640b36a]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/magic-gamma-telescope/magic-gamma-telescope.data.orig
columns: [fLength, fWidth, fSize, fConc, fConc1, fAsym, fM3Long, fM3Trans, fAlpha, fDist, class]
caveats:
  - g is a gamma ray and h a hadron. The rows are sorted by class.
