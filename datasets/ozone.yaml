title: Ozone Level Detection (eight-hour peak)
credit: K. Zhang, W. Fan, X. Yuan
licence: CC BY 4.0, as others quote UCI's catalogue
folder: ozone
parts:
  - any_of:
      - name: eighthr.data
        sha256: [9a24c3e5c43570148869fec02edcd44dd1cb06e97c2bbc0b6ab24ebdd21de37e]
        sources:
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/ozone-level-detection-eight/ozone-level-detection-eight.data.orig
columns: [date, "weather{1..72}", ozone_day]
warnings:
  - >-
    Always answering 'no ozone day' scores an accuracy of 0.937. The rows are days in order, and
    dataset.order=date keeps every split to it.
caveats:
  - The date is dropped. 14,937 cells are missing.
