title: Glass Identification
credit: B. German
licence: CC BY 4.0
folder: glass
parts:
  - any_of:
      - name: glass.data
        sha256: [dd67373f4baf2807345df02cbfef2093d342e61ad0d82a4fb79af43ef8ce449d]
        sources:
          - url: https://archive.ics.uci.edu/static/public/42/glass+identification.zip
            member: glass.data
          - url: https://raw.githubusercontent.com/rupakc/UCI-Data-Analysis/HEAD/Glass/glass.data
columns: [Id, RI, Na, Mg, Al, Si, K, Ca, Ba, Fe, type]
caveats:
  - Only types 1 and 2 are kept. Id numbers the rows in order of class, and is dropped.
  - Ba is 0 in 137 of the 146 rows, so a small fold can see it as constant.
