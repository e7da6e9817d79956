title: Breast Cancer Wisconsin (Prognostic)
credit: W. Wolberg, W. Street, O. Mangasarian
licence: CC BY 4.0, as others quote UCI's catalogue
folder: wpbc
parts:
  - any_of:
      - name: wpbc.data
        sha256: [f2bd5ccdb6086fa832370dc043319907430cf6bfcfd3b96a3961a357be345c8e]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/breast-cancer-wisconsin-prognostic/breast-cancer-wisconsin-prognostic.data.orig
columns: [id, recurrence, months, "nucleus{1..30}", tumour_size, lymph_nodes]
warnings:
  - >-
    The class is whether a recurrence was seen, however long the follow-up. Always answering N
    scores an accuracy of 0.763. With dataset.event=recurrence the target is the censored time.
caveats:
  - The identifier and the time are dropped. Four rows lack the number of lymph nodes.
