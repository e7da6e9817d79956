"""Reading the descriptions of models in earlier formats as the current one."""

from typing import Any


def upgraded(plain: dict[str, Any]) -> dict[str, Any]:
    """`plain` is a model.json, as parsed."""
    if plain["format"] == 1:
        plain = plain | {
            "inputs": [_input_from_1(each) for each in plain["inputs"]],
            "target": None,
            "exposure": None,
        }
    return plain


def _input_from_1(old: dict[str, Any]) -> dict[str, Any]:
    """Its training rows had `<0.6` as a missing cell and -999 as a number, and so have new ones."""
    column = {"type": "Column", "name": old["name"], "missing": old.get("missing_codes", [])}
    column |= {"reads_marks": False, "infers_codes": False}
    if old["type"] == "Text":
        column |= {"kind": "label", "levels": old["levels"]}
        return {
            "type": "Input",
            "column": column,
            "unseen": old["unseen"],
            "missing": old["missing"],
        }
    column |= {key: old[key] for key in ("low", "high", "unit", "decimal")}
    # It does not tell whether they had words among their numbers.
    column |= {"kind": "date" if old["is_date"] else "number", "has_words": True}
    return {"type": "Input", "column": column}
