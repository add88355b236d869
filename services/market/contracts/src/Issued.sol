// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Replicas are placed at chosen addresses, where no constructor runs. Whoever initializes one is
/// its issuer, and holds every role that the real contract splits between several accounts.
abstract contract Issued {
    error AlreadyInitialized();
    error NotIssuer(address caller);

    address public issuer;

    modifier initializer() {
        require(issuer == address(0), AlreadyInitialized());
        issuer = msg.sender;
        _;
    }

    modifier onlyIssuer() {
        require(msg.sender == issuer, NotIssuer(msg.sender));
        _;
    }
}
