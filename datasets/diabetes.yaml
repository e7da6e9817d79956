title: Pima Indians Diabetes
credit: US National Institute of Diabetes and Digestive and Kidney Diseases; Smith et al. (1988)
licence: Unclear. UCI withdrew it by March 2018, reportedly over permissions
folder: pima
parts:
  - any_of:
      - name: pima-indians-diabetes.data
        sha256: [06f5b7c2cd7bca686fda4f92eab5f61e7ff6426a9acefa2e3dda04fc54293cf5]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/pima-indians-diabetes/pima-indians-diabetes.data.orig
columns: [pregnancies, glucose, blood_pressure, skin_fold, insulin, bmi, pedigree, age, diabetes]
warnings:
  - >-
    Zero means missing in glucose, blood_pressure, skin_fold, insulin and bmi. The zeros are kept,
    as the paper mentions no treatment.
  - UCI has withdrawn this data set. Do not redistribute it.
caveats:
  - The subjects are Pima (Akimel O'odham) women in Arizona. Only 392 rows are complete.
