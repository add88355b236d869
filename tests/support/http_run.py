"""A run over plain HTTP, so that tests see statuses and JSON exactly as they are sent."""

USDG = "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168"
WETH = "0x0Bd7D308f8E1639FAb988df18A8011f41EAcAD73"
ORDER = {"tokenIn": USDG, "tokenOut": WETH, "amountIn": "100000000"}


class HttpRun:
    def __init__(self, http, created):
        self.http = http
        self.id, self.token, self.context = created["runId"], created["token"], created["context"]
        self.path = f"/v1/runs/{self.id}"
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def get(self, route, **options):
        return self.http.get(f"{self.path}/{route}", headers=self.headers, **options)

    def post(self, route, body=None, headers=(), **options):
        headers = self.headers | dict(headers)
        return self.http.post(f"{self.path}/{route}", json=body, headers=headers, **options)

    def quote(self, **changes):
        return ok(self.post("quote", ORDER | changes))

    def quoted_order(self, **changes):
        """The body of a swap request that matches a fresh quote."""
        return ORDER | changes | {"quoteId": self.quote(**changes)["quoteId"]}

    def trade(self, **changes):
        return ok(self.post("swap", self.quoted_order(**changes)))

    def finish(self, **body):
        return ok(self.post("finish", body))

    def report(self):
        return ok(self.get("report"))


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def error_of(reply):
    """The status and the code of an error, which must have the documented shape."""
    error = reply.json()["error"]
    assert error["message"]
    return reply.status_code, error["code"]


def failed_checks(swap_result):
    return [check["id"] for check in swap_result["checks"] if not check["passed"]]
