title: Spambase
credit: M. Hopkins, E. Reeber, G. Forman, J. Suermondt
licence: CC BY 4.0, as others quote UCI's catalogue
folder: spambase
parts:
  - any_of:
      - name: spambase.data
        sha256: [ebec58cfca94ea61c77df632314acae15bad410f4769d38b1a66cb41050e3431]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/spambase/spambase.data.orig
columns: ["word{1..48}", "character{1..6}", capitals_mean, capitals_longest, capitals_total, spam]
warnings:
  - 391 rows repeat an earlier one, so a split can test on a row that it trained on.
