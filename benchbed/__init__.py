"""Compare feature-selection methods, and find the columns of a table that matter."""

from pathlib import Path

# In a checkout, conf/, plugins/ and datasets/ lie beside the package; in a wheel, inside it.
if not (Path(__file__).parent / "conf").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
