title: Climate Model Simulation Crashes
credit: D. Lucas, R. Klein, J. Tannahill, D. Ivanova, S. Brandon, D. Domyancic, Y. Zhang
licence: CC BY 4.0
folder: climate
parts:
  - any_of:
      - name: pop_failures.dat
        sha256: [8a892cbb056072e84749aed7409d6f17c7b4a1c899fc98ce52dc2af8b727ff9c]
        sources:
          - url: https://archive.ics.uci.edu/static/public/252/climate+model+simulation+crashes.zip
            member: pop_failures.dat
          - url: https://raw.githubusercontent.com/faddyai/Climate-model-simulation-crash-analysis/HEAD/pop_failures.dat
warnings:
  - Always answering 'success' scores an accuracy of 0.915.
caveats:
  - >-
    The header names the columns. The identifiers Study and Run are dropped, which leaves 18 of the
    paper's 20 features.
  - Outcome 1 is a success and 0 a crash.
