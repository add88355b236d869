"""Someone who uses the dashboard, over plain HTTP with a jar of cookies."""

import re
from urllib.parse import urlsplit

import httpx

from tests.support.http_run import HttpRun

_TLS = httpx.create_ssl_context()  # Making one is most of the cost of a client.


class Person:
    def __init__(self, url, email=None):
        self.email = email
        self.http = httpx.Client(
            base_url=url, headers={"Accept": "text/html"}, timeout=90, verify=_TLS
        )

    def read(self, path, **params):
        page = self.http.get(path, params=params or None)
        assert page.status_code == 200, page.text
        return page.text

    def find(self, path, pattern):
        return re.findall(pattern, self.read(path))

    def csrf(self):
        return self.find("/sign-in", r'name="csrf" value="(\w+)"')[0]

    def submit(self, action, headers=None, **fields):
        return self.http.post(action, data={"csrf": self.csrf()} | fields, headers=headers)

    def ask_for_link(self, inbox):
        """The path of the link that arrives."""
        assert self.submit("/sign-in", email=self.email).status_code == 200
        return urlsplit(inbox.take_link(self.email.lower())).path

    def sign_in(self, inbox):
        assert self.submit(self.ask_for_link(inbox)).status_code == 303
        return self

    def in_browser(self, page):
        login = {"name": "crashlab_login", "value": self.http.cookies["crashlab_login"]}
        page.context.add_cookies([login | {"url": str(self.http.base_url)}])
        return self

    def new_key(self, name="laptop"):
        return re.search(r"clk_[\w-]+", self.submit("/keys", name=name).text)[0]

    def share(self, run):
        return re.search(r"/v1/share/[\w-]+", self.submit(f"/runs/{run.id}/shares").text)[0]


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


def open_run(lab, key, scenario="swap-deep", **fields):
    reply = lab.http.post("/v1/runs", json={"scenario": scenario, **fields}, headers=bearer(key))
    assert reply.status_code == 201, reply.text
    return HttpRun(lab.http, reply.json())
