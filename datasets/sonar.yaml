title: Connectionist Bench (Sonar, Mines vs. Rocks)
credit: R. P. Gorman, T. Sejnowski
licence: CC BY 4.0
folder: sonar
parts:
  - any_of:
      - name: sonar.all-data
        sha256: [e90434cdbf00fcf93ffa911fe447ae25606979658e60f1d32e155c3b5240234d]
        sources:
          - url: https://archive.ics.uci.edu/static/public/151/connectionist+bench+sonar+mines+vs+rocks.zip
            member: sonar.all-data
          - url: https://raw.githubusercontent.com/JackDunnNZ/uci-data/9f22016b515c0619a3d7e92f72862daf5cb91848/datafiles/classification/connectionist-bench-sonar/connectionist-bench-sonar.data.orig
columns: ["band{1..60}", object]
caveats:
  - M is metal and R is rock. The rows are sorted by class.
