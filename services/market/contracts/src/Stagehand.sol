// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {PlainToken} from "./Tokens.sol";

interface IPool {
    function token0() external view returns (PlainToken);
    function token1() external view returns (PlainToken);
}

/// Code that the issuer's account runs for one simulated transaction, to set a whole stage or to
/// move a price. It is never left on a chain, so it checks no caller.
contract Stagehand {
    /// Each step is a target (20 bytes), the length of its call (4 bytes) and the call. Packing
    /// them so costs the caller far less than the ABI's nested arrays.
    function perform(bytes calldata steps) external {
        while (steps.length > 0) {
            uint256 end = 24 + uint32(bytes4(steps[20:24]));
            Address.functionCall(address(bytes20(steps[:20])), steps[24:end]);
            steps = steps[end:];
        }
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        _pay(owed0, owed1);
    }

    function uniswapV3SwapCallback(int256 delta0, int256 delta1, bytes calldata) external {
        _pay(delta0 > 0 ? uint256(delta0) : 0, delta1 > 0 ? uint256(delta1) : 0);
    }

    function _pay(uint256 owed0, uint256 owed1) private {
        IPool(msg.sender).token0().mint(msg.sender, owed0);
        IPool(msg.sender).token1().mint(msg.sender, owed1);
    }
}
