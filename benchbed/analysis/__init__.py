"""Statistics and decisions about a study, as data. The report only words them."""
