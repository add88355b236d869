// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Issued} from "./Issued.sol";

/// A token with no rules of its own, such as USDG. Every other replica token extends its storage,
/// so running one with this code lifts its rules and keeps its balances.
contract PlainToken is ERC20("", ""), Issued {
    error NoPermit();
    error ExpiredPermit();
    error InvalidSigner();

    bytes32 private constant DOMAIN_TYPE = keccak256(
        "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
    );
    bytes32 private constant PERMIT_TYPE = keccak256(
        "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)"
    );

    string private _fullName;
    string private _ticker;
    uint8 private _decimals;
    /// Of its ERC-2612 domain. Empty in a token whose real counterpart has no `permit`.
    string public version;
    mapping(address => uint256) public nonces;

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

    /// Works through any pause or block.
    function adminBurn(address from, uint256 amount) external onlyIssuer {
        ERC20._update(from, address(0), amount);
    }

    function enablePermit(string calldata version_) external onlyIssuer {
        version = version_;
    }

    /// Worked out at each call, since no constructor runs where a replica is placed.
    function DOMAIN_SEPARATOR() public view returns (bytes32) {
        require(bytes(version).length > 0, NoPermit());
        (bytes32 named, bytes32 versioned) = (keccak256(bytes(name())), keccak256(bytes(version)));
        return keccak256(abi.encode(DOMAIN_TYPE, named, versioned, block.chainid, address(this)));
    }

    function permit(
        address owner,
        address spender,
        uint256 value,
        uint256 deadline,
        uint8 v,
        bytes32 r,
        bytes32 s
    ) external {
        require(block.timestamp <= deadline, ExpiredPermit());
        bytes32 terms =
            keccak256(abi.encode(PERMIT_TYPE, owner, spender, value, nonces[owner]++, deadline));
        bytes32 digest = MessageHashUtils.toTypedDataHash(DOMAIN_SEPARATOR(), terms);
        require(ECDSA.recover(digest, v, r, s) == owner, InvalidSigner());
        _approve(owner, spender, value);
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

/// As in USDT, an allowance can change only to or from zero.
contract ZeroFirstToken is PlainToken {
    error AllowanceNotZero();

    /// Leaves the dust that an earlier swap did not use.
    function leaveAllowance(address owner, address spender) external onlyIssuer {
        _approve(owner, spender, 1);
    }

    function approve(address spender, uint256 value) public override returns (bool) {
        require(value == 0 || allowance(msg.sender, spender) == 0, AllowanceNotZero());
        return super.approve(spender, value);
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
