title: CNAE-9
credit: UCI Machine Learning Repository
licence: Not confirmed
folder: cnae
parts:
  - any_of:
      - name: CNAE-9.data
        sha256: [fec557bade36db8d35b29596d73eab7fd88c26f75f0ba07ee69636614c5d6055]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/cnae-9/cnae-9.data.orig
columns: [activity, "word{1..856}"]
caveats:
  - The class is the first column. Nearly all counts are 0.
