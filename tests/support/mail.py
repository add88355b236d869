"""A real SMTP server on loopback, and what it was sent."""

import email
import email.policy
import re
import socket
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.processes import eventually


class Inbox:
    def __init__(self, port):
        self.port = port
        self.unread = []
        self.answer = "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if self.answer.startswith("2"):
            self.unread.append((envelope.rcpt_tos, message))
        return self.answer

    def take(self, address):
        found = eventually(lambda: [mail for mail in self.unread if mail[0] == [address]])[0]
        self.unread.remove(found)
        return found[1]

    def take_link(self, address):
        return re.search(r"http\S+", self.take(address).get_content())[0]


@contextmanager
def mail_server(port=0, **options):
    with socket.create_server(("127.0.0.1", port)) as probe:
        inbox = Inbox(probe.getsockname()[1])
    controller = Controller(inbox, "127.0.0.1", inbox.port, ready_timeout=60, **options)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()
