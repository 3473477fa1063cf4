"""Registered domains, and pseudonyms for addresses."""

import pytest

from fourfold.sources.senders import hash_sender, parse_sender_domain


@pytest.mark.parametrize(
    ("address", "domain"),
    [
        ("Ann <ann@News.Example.COM>", "example.com"),
        ("ann@mail.example.co.uk", "example.co.uk"),
        ("ann@example.co.uk.", "example.co.uk"),
        ('"bank@example.com" <thief@a.b.example.net>', "example.net"),
        ("root@localhost", "localhost"),
        ("root@192.0.2.1", "192.0.2.1"),
        ("MAILER-DAEMON", None),
        ("a@.", None),
    ],
)
def test_the_domain_is_the_registered_one(address, domain):
    assert parse_sender_domain(address) == domain


def test_a_pseudonym_is_the_same_for_one_address_and_hides_it():
    spellings = ["Ann <ANN@example.com>", "ann+17@example.com", "ann@example.com (Ann)"]
    [pseudonym] = set(map(hash_sender, spellings))
    assert pseudonym.startswith("example.com #")
    assert "ann" not in pseudonym
    assert pseudonym != hash_sender("bob@example.com")
