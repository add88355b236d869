"""The text of the Seatbelt profile. Only macOS could enforce it."""

from pathlib import Path

from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.fence.macos import _profile
from crashlab_lab.fence.rules import Rules


def test_a_signing_bot_reaches_only_listed_ports_and_the_sockets_in_its_own_folder():
    rules = Rules([Endpoint.parse("http://127.0.0.1:8787")], [Endpoint.parse("api.test:443")])

    assert list(_profile(rules, [Path('/a "copy"')])) == [
        "(version 1) (allow default) (deny network-outbound)",
        r'(allow network-outbound (subpath "/a \"copy\""))',
        '(allow network-outbound (remote tcp "localhost:8787"))',
        "(deny file-write*)",
        r'(allow file-write* (subpath "/a \"copy\""))',
    ]
