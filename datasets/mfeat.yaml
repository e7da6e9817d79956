title: Multiple Features (Fourier coefficients)
credit: R. P. W. Duin
licence: CC BY 4.0
folder: mfeat
parts:
  - any_of:
      - name: mfeat-fou
        sha256: [d2bed48a4d302efe77bd80d52e16a211e99efe6fee9baf1c28dcc199c43c50ad]
        sources:
          - url: https://archive.ics.uci.edu/static/public/72/multiple+features.zip
            member: mfeat-fou
          - url: https://raw.githubusercontent.com/raphaelcp/machinelearning-20191-cinufpe/HEAD/data/mfeat-fou
columns: ["fourier{1..76}"]
caveats:
  - The file has no labels. It holds 200 rows a digit, in order; the first 400 are kept.
