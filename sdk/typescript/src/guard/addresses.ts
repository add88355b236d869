// Where things are on Robinhood Chain, and on Crashlab's replica of it.

export type Address = `0x${string}`;

export const STOCK_FACTORY = "0x4783C67b63dE2B358Ac5951a7D41F47A38F3C046";
export const UNISWAP_FACTORY = "0x1f7d7550b1b028f7571e69a784071f0205fd2efa";
export const QUOTER = "0x33e885ed0ec9bf04ecfb19341582aadcb4c8a9e7";
export const USDG = "0x5fc5360d0400a0fd4f2af552add042d716f1d168";
export const USDG_DECIMALS = 6;
export const USDG_FEED = "0x61b7e5650328764b076a108eff5fa7282a1b9ad2";

/** Nothing on chain links a token to its feed. These are GME, TSLA, NVDA and USDG. */
export const KNOWN_FEEDS: Readonly<Record<Address, Address>> = Object.freeze({
  "0x1b0E319c6A659F002271B69dB8A7df2F911c153E": "0x27C71df6A64fB476468EdF256CF72c038baB5B67",
  "0x322F0929c4625eD5bAd873c95208D54E1c003b2d": "0x4A1166a659A55625345e9515b32adECea5547C38",
  "0xd0601CE157Db5bdC3162BbaC2a2C8aF5320D9EEC": "0x379EC4f7C378F34a1B47E4F3cbeBCbAC3E8E9F15",
  "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168": "0x61B7e5650328764B076A108EFF5fa7282a1B9aD2",
});
