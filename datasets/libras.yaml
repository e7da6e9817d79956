title: Libras Movement
credit: D. B. Dias, S. M. Peres, H. H. Bíscaro
licence: CC BY 4.0, as others quote UCI's catalogue
folder: libras
parts:
  - any_of:
      - name: movement_libras.data
        sha256: [f5632d747520251a0acc2740d8b5f4188c24c7ac3d9dbe478477ef6c2f444522]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/libras-movement/libras-movement.data.orig
columns: ["coordinate{1..90}", movement]
warnings:
  - Thirty rows repeat an earlier one, so a split can test on a row that it trained on.
