import numpy as np

from benchbed.execution.interchangeable import find_interchangeable


def test_near_duplicates_of_every_kind_are_found_and_no_others(encoded):
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 300))
    level = rng.integers(0, 5, 300)
    data = encoded(
        {
            "a": a,
            "town": np.array(list("vwxyz"))[level],
            "noisy": a + 0.05 * noise,
            "curved": -np.exp(a),
            "gappy": np.where(rng.random(300) < 0.2, np.nan, a),
            "related": a + noise,
            "constant": 1.0,
            "postcode": np.array(list("edcba"))[level],
            "town number": level * 7 % 5,
            "other": rng.choice(list("vwxyz"), 300),
        }
    )
    assert find_interchangeable(data, np.array([0, 1, 5, 6, 9])) == {
        "a": ["noisy", "curved", "gappy"],
        "town": ["postcode", "town number"],
    }
    assert find_interchangeable(data, np.array([], dtype=int)) == {}
