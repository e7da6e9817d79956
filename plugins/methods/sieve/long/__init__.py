"""`sieve` on long tables: binned columns, and sums over blocks of rows."""
