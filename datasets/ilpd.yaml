title: Indian Liver Patient Dataset
credit: B. V. Ramana, M. S. P. Babu, N. B. Venkateswarlu
licence: CC BY 4.0
folder: ilpd
parts:
  - any_of:
      - name: Indian Liver Patient Dataset (ILPD).csv
        sha256: [84feac16488de5cf89bd22bd802c77f25841fe93e9ddd32355683e94d46c3425]
        sources:
          - url: https://archive.ics.uci.edu/static/public/225/ilpd+indian+liver+patient+dataset.zip
            member: Indian Liver Patient Dataset (ILPD).csv
columns: [age, sex, total_bilirubin, direct_bilirubin, alkaline_phosphatase,
  alanine_aminotransferase, aspartate_aminotransferase, total_protein, albumin,
  albumin_globulin_ratio, patient]
warnings:
  - Always answering 'patient' scores an accuracy of 0.714.
caveats:
  - Label 1 is a liver patient and 2 is not.
  - Four rows lack the albumin/globulin ratio, and 13 rows repeat another. All are kept.
