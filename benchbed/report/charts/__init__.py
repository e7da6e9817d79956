"""The figures of the report. Only these modules import Matplotlib."""
