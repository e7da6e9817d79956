"""Statistical checks of a typed table: its design, leaks and oddities."""
