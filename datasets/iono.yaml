title: Ionosphere
credit: V. Sigillito, S. Wing, L. Hutton, K. Baker
licence: CC BY 4.0
folder: ionosphere
parts:
  - any_of:
      - name: ionosphere.data
        sha256: [46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd]
        sources:
          - url: https://archive.ics.uci.edu/static/public/52/ionosphere.zip
            member: ionosphere.data
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/ionosphere/ionosphere.data.orig
columns: ["signal{1..34}", quality]
caveats:
  - signal2 is always 0. It is kept, as the paper's 34 features include it.
