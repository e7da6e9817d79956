title: Divorce Predictors
credit: M. K. Yöntem, K. Adem, T. İlhan, S. Kılıçarslan
licence: CC BY 4.0
folder: divorce
parts:
  - any_of:
      - name: divorce.csv
        sha256: [eea58215489e3073d6173a3246e14d741a60bab04ccbd47c1d0a9e6467b2af85]
      - name: divorce-plain.csv
        sha256: [50f8297ba95399105e8e3d5709c48d3c9fce4146259c8e03d9dd19c7d6163aa7]
        sources:
          - url: https://raw.githubusercontent.com/semnan-university-ai/Divorce-Predictors/49fe8b3b216987755088362c69f3d27abb0ecc12/divorce.csv
columns: ["Atr{1..54}", Class]
warnings:
  - >-
    Twenty rows repeat an earlier one and most columns are highly correlated, so many small subsets
    predict equally well.
caveats:
  - >-
    UCI packs divorce.csv in a RAR archive,
    https://archive.ics.uci.edu/ml/machine-learning-databases/00497/divorce.rar, so the download is
    divorce-plain.csv, which has the same values with commas and no header.
  - >-
    Class 1 is divorced. Every answer is higher among the divorced, so a high value is not
    agreement.
