// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {PlainToken} from "./Tokens.sol";

interface IPool {
    function token0() external view returns (PlainToken);
    function token1() external view returns (PlainToken);
}

interface IPoolManager {
    function sync(address currency) external;
    function settle() external payable returns (uint256);
    function take(address currency, address to, uint256 amount) external;
}

/// Code that the issuer's account runs for one simulated transaction, to set a whole stage or to
/// move a price. It is never left on a chain, so it checks no caller.
contract Stagehand {
    receive() external payable {}

    /// Each step is a target (20 bytes), the length of its call (4 bytes) and the call. Packing
    /// them so costs the caller far less than the ABI's nested arrays.
    function perform(bytes calldata steps) external {
        while (steps.length > 0) {
            uint256 end = 24 + uint32(bytes4(steps[20:24]));
            Address.functionCall(address(bytes20(steps[:20])), steps[24:end]);
            steps = steps[end:];
        }
    }

    function setBalance(PlainToken token, address holder, uint256 amount) external {
        uint256 held = token.balanceOf(holder);
        if (held < amount) token.mint(holder, amount - held);
        else token.adminBurn(holder, held - amount);
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        _pay(owed0, owed1);
    }

    function uniswapV3SwapCallback(int256 delta0, int256 delta1, bytes calldata) external {
        _pay(delta0 > 0 ? uint256(delta0) : 0, delta1 > 0 ? uint256(delta1) : 0);
    }

    /// Uniswap v4 calls this once it is unlocked. The data is a pool's currencies and a call to it.
    function unlockCallback(bytes calldata data) external returns (bytes memory) {
        (address currency0, address currency1, bytes memory action) =
            abi.decode(data, (address, address, bytes));
        int256 deltas = abi.decode(Address.functionCall(msg.sender, action), (int256));
        _settle(currency0, int128(deltas >> 128));
        _settle(currency1, int128(deltas));
        return "";
    }

    function _pay(uint256 owed0, uint256 owed1) private {
        IPool(msg.sender).token0().mint(msg.sender, owed0);
        IPool(msg.sender).token1().mint(msg.sender, owed1);
    }

    function _settle(address currency, int256 delta) private {
        IPoolManager manager = IPoolManager(msg.sender);
        if (delta >= 0) return manager.take(currency, address(this), uint256(delta));
        manager.sync(currency);
        if (currency != address(0)) PlainToken(currency).mint(msg.sender, uint256(-delta));
        manager.settle{value: currency == address(0) ? uint256(-delta) : 0}();
    }
}
