# Your own table (CSV, Excel, Parquet, ARFF): set dataset.path and dataset.target
_target_: benchbed.plugins.datasets.file.file
explain: true
