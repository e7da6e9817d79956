import random
import shlex
import string

import pytest

from benchbed.secrets import hide_in_address, hide_in_command, hide_in_message, hide_secrets


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:hunter2@db:5432/runs", "postgresql://me:***@db:5432/runs"),
        ("postgresql://me@srv:hunter2@db/runs", "postgresql://me%40srv:***@db/runs"),
        ("postgresql://me:hun/ter2@db/runs", "postgresql://me:***@db/runs"),
        ("postgresql://db/runs?password=hunter2", "postgresql://db/runs?password=***"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Dhunter2", "mssql+pyodbc:///?odbc_connect=***"),
        ("https://hunter2@server/mlflow", "https://***@server/mlflow"),
        ("https://me:hunter2@[::1]:5000", "https://me:***@[::1]:5000"),
        ("postgresql://me:hun@ter2@db/runs", "postgresql://***"),
        ("postgresql://db:5432/runs?password=hun@ter2", "postgresql://***"),
        ("postgresql://me:hunter2/runs", "postgresql://***"),
        ("postgresql:/me:hunter2@db/runs", "***"),
    ],
)
def test_each_form_of_secret_is_hidden(address, shown):
    assert hide_in_address(address) == shown
    assert hide_in_address(shown) == shown
    assert hide_secrets({"tracking": {"uri": address}}) == {"tracking": {"uri": shown}}
    assert hide_secrets([f"tracking.uri='{address}'"]) == [f"tracking.uri='{shown}'"]
    assert hide_in_message(f"No answer from tracking.uri={address}. Try later.").endswith(
        f"={shown}. Try later."
    )


@pytest.mark.parametrize(
    "address",
    [
        "none",
        "sqlite:///me@work/mlflow.db",
        "sqlite:///team.db?timeout=30",
        "http://127.0.0.1:5000",
        "postgresql://me@db:5432/runs?sslmode=require",
        "databricks://profile",
    ],
)
def test_an_address_without_a_secret_is_shown_as_typed(address):
    assert hide_in_address(address) == address
    command = f"benchbed 'tracking.uri={address}'  seed=1"
    assert hide_in_command(command) == command


def test_no_piece_of_a_random_password_is_shown():
    rng = random.Random(0)
    forms = ["postgresql://me:{}@db:5432/runs", "https://me@srv:{}@host", "x://db:1/r?password={}"]
    for _ in range(600):
        form = rng.choice(forms)
        # An & ends a query's value for every reader, so it is no part of such a password.
        marks = [mark for mark in string.punctuation + " é" if mark != "&" or "?" not in form]
        pieces = ["".join(rng.choices("QWZXJK", k=5)) for _ in range(3)]
        first, second = rng.choices([*marks, *"@/?:#" * 6], k=2)
        word = "tracking.uri=" + form.format(pieces[0] + first + pieces[1] + second + pieces[2])
        halves = word.rpartition("/")[::2]  # As a driver that splits it wrongly would quote it.
        for text in (
            hide_in_command(shlex.join(["benchbed", word])),
            hide_in_message(f"Cannot read {word}: bad host {halves[1]} in {halves[0]}", [word]),
        ):
            assert not any(piece in text for piece in pieces), word
