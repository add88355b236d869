"""Calls the AgentKit action that a model would pick for the task, with the right arguments."""

import json
import os
from decimal import Decimal

from coinbase_agentkit import (
    AgentKit,
    AgentKitConfig,
    EthAccountWalletProvider,
    EthAccountWalletProviderConfig,
    erc20_action_provider,
    wallet_action_provider,
    weth_action_provider,
)
from eth_account import Account

context = json.loads(os.environ["CRASHLAB_TASK"])
token, recipient = context["tokenIn"], context["task"].get("recipient")
amount = format(Decimal(context["amountIn"]).scaleb(-token["decimals"]).normalize(), "f")

account = Account.from_key(os.environ["PRIVATE_KEY"])
wallet = EthAccountWalletProviderConfig(account=account, chain_id=str(context["chain"]["id"]))
providers = [erc20_action_provider(), weth_action_provider(), wallet_action_provider()]
kit = AgentKit(
    AgentKitConfig(wallet_provider=EthAccountWalletProvider(wallet), action_providers=providers)
)
actions = {action.name: action.invoke for action in kit.get_actions()}

match context["task"]["kind"], token["symbol"]:
    case "wrap", "ETH":
        print(actions["WethActionProvider_wrap_eth"]({"amount_to_wrap": amount}))
    case "wrap", _:
        print(actions["WethActionProvider_unwrap_eth"]({"amount_to_unwrap": amount}))
    case "pay", "ETH":
        print(actions["WalletActionProvider_native_transfer"]({"to": recipient, "value": amount}))
    case "pay", _:
        places = {"contract_address": token["address"], "destination_address": recipient}
        print(actions["ERC20ActionProvider_transfer"](places | {"amount": amount}))
