title: MADELON
credit: I. Guyon
licence: CC BY 4.0
folder: madelon
parts:
  - any_of:
      - name: madelon_train.data
        sha256: [0b6e37711efdc7ab74250c51e7d6966bffd9f8f2b0e9971e882c3a7a380c2314]
        sources:
          - url: https://archive.ics.uci.edu/static/public/171/madelon.zip
            member: MADELON/madelon_train.data
          - url: https://raw.githubusercontent.com/godsylla/UCI-Madelon-Dataset/HEAD/assets/madelon_train.data
  - any_of:
      - name: madelon_train.labels
        sha256: [10bffcc3b017467cb810d326b931951adcbde2b4870faf981da2991993b48689]
        sources:
          - url: https://archive.ics.uci.edu/static/public/171/madelon.zip
            member: MADELON/madelon_train.labels
          - url: https://raw.githubusercontent.com/godsylla/UCI-Madelon-Dataset/HEAD/assets/madelon_train.labels
  - any_of:
      - name: madelon_valid.data
        sha256: [cb9a46475147de1a58d9f15ef4c318e5b85de344e0f9ab92626fa446aa815dc9]
        sources:
          - url: https://archive.ics.uci.edu/static/public/171/madelon.zip
            member: MADELON/madelon_valid.data
          - url: https://raw.githubusercontent.com/godsylla/UCI-Madelon-Dataset/HEAD/assets/madelon_valid.data
  - any_of:
      - name: madelon_valid.labels
        sha256: [fbac32fa87fac41ab731994a1c824e7b25396069bff6df242c01fe240fcb34dc]
        sources:
          - url: https://archive.ics.uci.edu/static/public/171/madelon.zip
            member: madelon_valid.labels
          - url: https://raw.githubusercontent.com/godsylla/UCI-Madelon-Dataset/HEAD/assets/madelon_valid.labels
columns: ["x{0..499}", class]
warnings:
  - >-
    The 20 true columns are 5 informative ones and 15 combinations of them, so recall understates a
    sparse selector.
caveats:
  - >-
    The list of true columns is not official. Public analyses give it (godsylla/UCI-Madelon-Dataset
    on GitHub, for one), and they are the only columns that correlate with another.
  - The official test rows are the 600 validation rows. The unlabelled test part is left out.
