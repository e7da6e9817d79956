title: Abalone
credit: W. Nash, T. Sellers, S. Talbot, A. Cawthorn, W. Ford
licence: CC BY 4.0, as others quote UCI's catalogue
folder: abalone
parts:
  - any_of:
      - name: abalone.data
        sha256: [de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/abalone/abalone.data.orig
columns: [sex, length, diameter, height, whole_weight, shucked_weight, viscera_weight, shell_weight,
  rings]
caveats:
  - The number of rings, from 1 to 29, is treated as a quantity.
