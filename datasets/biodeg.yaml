title: QSAR Biodegradation
credit: K. Mansouri, T. Ringsted, D. Ballabio, R. Todeschini, V. Consonni
licence: CC BY 4.0, as others quote UCI's catalogue
folder: biodeg
parts:
  - any_of:
      - name: biodeg.csv
        sha256: [6187014c34b5e143c88870a1d7bb9af54c6f46616ff6a670f716523f4494bf30]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/qsar-biodegradation/qsar-biodegradation.data.orig
columns: ["descriptor{1..41}", class]
caveats:
  - RB is readily biodegradable, and NRB is not.
