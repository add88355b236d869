// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";

// Stand-ins for the contracts that quote APIs send a wallet to. Each takes the real one's call, so
// that a bot can read its recipient and its floor from the calldata. They call whatever they are
// told to, which is safe only on a chain where one wallet sends every transaction.

/// One call to a router, as LI.FI writes it.
struct Swap {
    address router;
    address spender;
    address tokenIn;
    address tokenOut;
    uint256 amountIn;
    bytes call;
    bool takesInput;
}

struct Tokens {
    address token;
    uint256 amount;
}

/// Permit2's leave to take tokens once.
struct Permit {
    Tokens permitted;
    uint256 nonce;
    uint256 deadline;
}

interface IPermit2 {
    struct Transfer {
        address to;
        uint256 amount;
    }

    function permitTransferFrom(Permit memory, Transfer memory, address, bytes memory) external;
}

abstract contract Aggregator {
    using SafeERC20 for IERC20;

    error TooMuchSlippage(address token, uint256 expected, uint256 actual);

    receive() external payable {}

    function _isEther(address token) internal pure returns (bool) {
        return token == address(0) || token == 0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE;
    }

    function _trade(Swap memory swap) internal {
        bool paysEther = _isEther(swap.tokenIn);
        if (!paysEther) IERC20(swap.tokenIn).forceApprove(swap.spender, swap.amountIn);
        Address.functionCallWithValue(swap.router, swap.call, paysEther ? swap.amountIn : 0);
    }

    function _payOut(address token, address recipient, uint256 floor) internal {
        bool isEther = _isEther(token);
        uint256 held = isEther ? address(this).balance : IERC20(token).balanceOf(address(this));
        require(held >= floor, TooMuchSlippage(token, floor, held));
        if (isEther) Address.sendValue(payable(recipient), held);
        else IERC20(token).safeTransfer(recipient, held);
    }
}

contract AllowanceHolder {
    function exec(address operator, address token, uint256 amount, address to, bytes calldata call)
        external
        payable
        returns (bytes memory)
    {
        if (token == address(0)) return Address.functionCallWithValue(to, call, msg.value);
        SafeERC20.safeTransferFrom(IERC20(token), msg.sender, operator, amount);
        return Address.functionCall(to, call);
    }
}

contract Settler is Aggregator {
    struct Payout {
        address recipient;
        address token;
        uint256 floor;
    }

    error SignatureNotAppended();

    /// The first action is a swap. If that takes its input, the second is Permit2 and a permit.
    function execute(Payout calldata payout, bytes[] calldata actions, bytes32)
        external
        payable
        returns (bool)
    {
        Swap memory swap = abi.decode(actions[0], (Swap));
        if (swap.takesInput) {
            (IPermit2 permit2, Permit memory permit) = abi.decode(actions[1], (IPermit2, Permit));
            IPermit2.Transfer memory transfer = IPermit2.Transfer(address(this), swap.amountIn);
            permit2.permitTransferFrom(permit, transfer, msg.sender, _appendedSignature());
        }
        _trade(swap);
        _payOut(payout.token, payout.recipient, payout.floor);
        return true;
    }

    /// 0x has the taker put the signature's length, and then the signature, after the calldata.
    function _appendedSignature() private pure returns (bytes calldata) {
        uint256 start = msg.data.length - 65;
        require(uint256(bytes32(msg.data[start - 32:start])) == 65, SignatureNotAppended());
        return msg.data[start:];
    }
}

contract LiFiDiamond is Aggregator {
    function swapTokensGeneric(
        bytes32,
        string memory,
        string memory,
        address recipient,
        uint256 floor,
        Swap[] memory swaps
    ) external payable {
        for (uint256 i = 0; i < swaps.length; i++) {
            Swap memory swap = swaps[i];
            if (swap.takesInput && !_isEther(swap.tokenIn)) {
                IERC20 token = IERC20(swap.tokenIn);
                SafeERC20.safeTransferFrom(token, msg.sender, address(this), swap.amountIn);
            }
            _trade(swap);
        }
        _payOut(swaps[swaps.length - 1].tokenOut, recipient, floor);
    }
}
