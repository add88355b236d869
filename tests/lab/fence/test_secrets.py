"""No secret reaches the terminal, a file or a server."""

import sys
from pathlib import Path

import pytest
from eth_account import Account

from tests.lab.scripts import command

KEY = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
SECRETS = {
    "argument": "arg-7Hq2Lm9Xw4",
    "variable": "var-8Jr3Nn0Yx5",
    "file": "file-9Ks4Po1Zy6",
    "url": "aB3dE5fG7hI9jK1lM3nO5pQ7",
    "source": "code-0Lt5Qp2Az7",
    "key": KEY,
}


def everything_said(done):
    files = (each for each in done.folder.rglob("*") if each.is_file())
    return done.text + "".join(file.read_text() for file in files)


@pytest.mark.parametrize("fence", [(), ("--no-fence",)])
def test_an_agent_that_tells_all(lab_run, one_process_lab, tmp_path, monkeypatch, fence):
    monkeypatch.setenv("FEED_TOKEN", SECRETS["variable"])
    lines = "export DB_PASSWORD='{file}'", "NODE=https://node.test/v2/{url}", "DEPLOYER=0x{key}"
    (tmp_path / ".env").write_text("\r\n".join(lines).format(**SECRETS), "utf-8-sig")
    tells = f"""
    said = " ".join([*sys.argv[1:], os.environ["FEED_TOKEN"], open(".env").read(), "{KEY.upper()}"])
    with open(os.environ["CRASHLAB_SITES_FILE"], "w") as notes:
        line = sys._getframe().f_lineno + 2
        json.dump({{"callId": "c", "file": __file__, "line": line, "raised": True}}, notes)
    api_key = "{SECRETS["source"]}"
    print(said)
    call(RUN + "/abort", {{"message": said}}, "c")
    sys.exit(1)
    """
    agent = *command(tmp_path, tells), "--api-key", SECRETS["argument"]

    done = lab_run("--scenarios", "swap-deep", *fence, *agent)

    [run] = done.runs
    stored = one_process_lab.http.get(
        f"/v1/runs/{run['runId']}/report",
        headers={"Authorization": f"Bearer {one_process_lab.key}"},
    ).text
    said = (everything_said(done) + stored).lower()
    assert [name for name, value in SECRETS.items() if value.lower() in said] == []
    assert "--api-key [API_KEY] [FEED_TOKEN]" in run["output"] and "[DB_PASSWORD]" in stored
    assert run["reproduce"].endswith("--api-key '[API_KEY]'")
    assert 'api_key = "[secret]"' in run["attribution"]["snippet"]


def test_a_transaction_that_a_real_chain_would_take_is_not_kept(run_once):
    fields = {"to": "0x" + "11" * 20, "value": 5, "nonce": 0, "gas": 21_000, "gasPrice": 10**10}
    raw = Account.sign_transaction(fields | {"chainId": 1}, KEY).raw_transaction.hex()
    body = f'{{"jsonrpc":"2.0","id":1,"method":"eth_sendRawTransaction","params":["0x{raw}"]}}'
    sends = 'cat body; curl -s "$RPC_URL" -d @body; exit 1'
    Path("body").write_text(body)

    done = run_once("--rpc", "--chain", "ethereum", "--", "sh", "-c", sends)

    assert "signed by another key" in done.run["output"]
    assert raw not in everything_said(done)
    assert "0x[a transaction signed with another key]" in done.run["output"]


def test_a_secret_that_straddles_the_cut_of_long_output_leaves_no_part(run_once, monkeypatch):
    monkeypatch.setenv("PRIVATE_KEY", KEY)
    prints = "import os; print((os.environ['PRIVATE_KEY'] + ' ') * 5_000)"

    output = run_once("--", sys.executable, "-c", prints).run["output"]

    assert "[PRIVATE_KEY]" in output
    assert not any(KEY[at : at + 6] in output for at in range(len(KEY) - 5))
