// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Issued} from "./Issued.sol";

/// The pause and the blocklist that all stock tokens share. It holds no list of tokens.
contract AccessRegistry is Issued {
    bool public paused;
    mapping(address => bool) public isBlocked;

    function initialize() external initializer {}

    function pause() external onlyIssuer {
        paused = true;
    }

    function unpause() external onlyIssuer {
        paused = false;
    }

    function blockAccounts(address[] calldata accounts) external onlyIssuer {
        _setBlocked(accounts, true);
    }

    function unblockAccounts(address[] calldata accounts) external onlyIssuer {
        _setBlocked(accounts, false);
    }

    function _setBlocked(address[] calldata accounts, bool blocked) private {
        for (uint256 i; i < accounts.length; i++) {
            isBlocked[accounts[i]] = blocked;
        }
    }
}

/// The proof of identity: a token is genuine when `tokenAddress(token.uid())` is the token.
contract StockFactory is Issued {
    error UidTaken(bytes32 uid);

    mapping(bytes32 uid => address) public tokenAddress;

    function initialize() external initializer {}

    /// Stands in for deploying, which could not put a token at its real address.
    function register(bytes32 uid, address token) external onlyIssuer {
        require(tokenAddress[uid] == address(0), UidTaken(uid));
        tokenAddress[uid] = token;
    }
}
