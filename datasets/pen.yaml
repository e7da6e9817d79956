title: Pen-Based Recognition of Handwritten Digits
credit: E. Alpaydin, F. Alimoglu
licence: CC BY 4.0
folder: pendigits
parts:
  - any_of:
      - name: pendigits.tra
        sha256: [e2b9eb9f0d0467e2b64a4816a3420edf2b8043447576f4b84337aba44a9f97d3]
        sources:
          - url: https://archive.ics.uci.edu/static/public/81/pen+based+recognition+of+handwritten+digits.zip
            member: pendigits.tra
          - url: https://raw.githubusercontent.com/dmallon/net/d8f16b2/data/pendigits.tra
  - any_of:
      - name: pendigits.tes
        sha256: [8bd03229c5c5291fefe43e45465dd948d2645bf23328b9d993e0b777666b2015]
        sources:
          - url: https://archive.ics.uci.edu/static/public/81/pen+based+recognition+of+handwritten+digits.zip
            member: pendigits.tes
          - url: https://raw.githubusercontent.com/dmallon/net/d8f16b2/data/pendigits.tes
columns: ["coordinate{1..16}", digit]
caveats:
  - Only the digits 6 and 9 are kept. Pooling the two files loses their separation by writer.
