# Your own table (CSV, Excel, Parquet, SPSS and more): set dataset.path and dataset.target
_target_: benchbed.plugins.datasets.file.file
explain: true
