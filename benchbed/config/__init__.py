"""From a command's words and YAML files to the specification of each job."""
