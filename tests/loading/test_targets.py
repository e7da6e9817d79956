import pytest

from benchbed.errors import UserError
from benchbed.loading.targets import build

INNER = {"_target_": "builtins.complex", "_args_": [1, 2]}


@pytest.mark.parametrize("convert", ["none", "partial", "object", "all"])
def test_convert_is_not_passed_on(convert):
    config = {"_target_": "builtins.dict", "_convert_": convert, "a": [{"b": INNER}]}
    assert build(config) == {"a": [{"b": 1 + 2j}]}


def test_without_recursion_a_nested_target_stays_a_mapping():
    config = {"_target_": "builtins.dict", "_recursive_": False, "a": INNER}
    assert build(config) == {"a": INNER}
    assert build(config)["a"] is not INNER
    assert build(config | {"_recursive_": True, "_partial_": True})() == {"a": 1 + 2j}


@pytest.mark.parametrize("key", ["_convert_", "_recursive_", "_partial_"])
def test_a_bad_directive_is_refused(key):
    with pytest.raises(UserError, match=key):
        build({"_target_": "builtins.dict", key: "sometimes"})
