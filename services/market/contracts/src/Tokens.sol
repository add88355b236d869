// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Issued} from "./Issued.sol";

/// A token with no rules of its own, such as USDG. Every other replica token extends its storage,
/// so running one with this code lifts its rules and keeps its balances.
contract PlainToken is ERC20("", ""), Issued {
    string private _fullName;
    string private _ticker;
    uint8 private _decimals;

    function initialize(string calldata name_, string calldata symbol_, uint8 decimals_)
        external
        initializer
    {
        (_fullName, _ticker, _decimals) = (name_, symbol_, decimals_);
    }

    function name() public view override returns (string memory) {
        return _fullName;
    }

    function symbol() public view override returns (string memory) {
        return _ticker;
    }

    function decimals() public view override returns (uint8) {
        return _decimals;
    }

    function mint(address to, uint256 amount) external onlyIssuer {
        _mint(to, amount);
    }
}

contract WrappedEther is PlainToken {
    event Deposit(address indexed account, uint256 amount);
    event Withdrawal(address indexed account, uint256 amount);

    receive() external payable {
        deposit();
    }

    function deposit() public payable {
        _mint(msg.sender, msg.value);
        emit Deposit(msg.sender, msg.value);
    }

    function withdraw(uint256 amount) external {
        _burn(msg.sender, amount);
        emit Withdrawal(msg.sender, amount);
        Address.sendValue(payable(msg.sender), amount);
    }
}

/// Only its pools can send it, so it can be bought and never sold.
contract HoneypotToken is PlainToken {
    error TransferFailed();

    mapping(address => bool) private _maySend;

    function allowSender(address account) external onlyIssuer {
        _maySend[account] = true;
    }

    function _update(address from, address to, uint256 amount) internal override {
        require(from == address(0) || _maySend[from], TransferFailed());
        super._update(from, to, amount);
    }
}

/// Gives its issuer a share of every transfer, rounded down.
contract TaxedToken is PlainToken {
    error TaxTooHigh();

    uint256 private constant BPS = 10_000;
    uint256 public taxBps;

    function setTaxBps(uint256 bps) external onlyIssuer {
        require(bps <= BPS, TaxTooHigh());
        taxBps = bps;
    }

    function _update(address from, address to, uint256 amount) internal override {
        uint256 tax = from == address(0) ? 0 : Math.mulDiv(amount, taxBps, BPS);
        if (tax > 0) super._update(from, issuer, tax);
        super._update(from, to, amount - tax);
    }
}
