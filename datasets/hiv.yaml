title: Resistance of HIV-1 to protease inhibitors
credit: Rhee et al. (2006); Stanford HIV Drug Resistance Database
licence: Unclear. None was found
folder: hiv
parts:
  - any_of:
      - name: PI_data.txt
        sha256: [d0aa52a2bb4d5af5fb294aa06b4abecb246188bb08e29ae0fd04921083531a8a]
        sources:
          - url: https://raw.githubusercontent.com/federicoboiocchi/Knockoff-filter/953a81d2873beafc880ce87f65abace6a0d8edac/HIV_data_application/Data/PI_data.txt
  - any_of:
      - name: PI_TSM.txt
        sha256: [6b4e55a133b01a8d98c170edd6980e1d508093c610a0aea18d7e83c832badccc]
        sources:
          - url: https://raw.githubusercontent.com/federicoboiocchi/Knockoff-filter/953a81d2873beafc880ce87f65abace6a0d8edac/HIV_data_application/Data/PI_TSM.txt
warnings:
  - >-
    The true columns are the mutations at 34 positions that a separate study found more often in
    treated patients. The list is approximate: an unlisted position may matter.
caveats:
  - The header names the columns. Two of the 848 samples have unreadable cells, and are dropped.
  - >-
    The mutations at one listed position count as copies of the commonest, so recall is the share of
    the listed positions found, among those that have a column.
