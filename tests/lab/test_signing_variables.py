"""What `--rpc` tells a bot."""


def test_the_usual_variables_replace_those_that_the_bot_would_inherit(lab_run, monkeypatch):
    for name in ("RPC_URL", "ETH_RPC_URL", "WS_URL", "PRIVATE_KEY"):
        monkeypatch.setenv(name, "inherited")
    compares = """
        [ "$RPC_URL $ETH_RPC_URL" = "$CRASHLAB_RPC_URL $CRASHLAB_RPC_URL" ] && echo http
        [ "$WS_URL $SOCKET" = "ws${RPC_URL#http} ws${RPC_URL#http}" ] && echo ws
        [ "$PRIVATE_KEY" = "$CRASHLAB_PRIVATE_KEY" ] && echo key
    """
    options = ("--rpc", "--env", "SOCKET=wsUrl", "--scenarios", "swap-deep")

    [run] = lab_run(*options, "--", "sh", "-c", compares).runs

    assert run["output"].split() == ["http", "ws", "key"]
