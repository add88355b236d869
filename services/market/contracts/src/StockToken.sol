// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {AccessRegistry} from "./Issuer.sol";
import {PlainToken} from "./Tokens.sol";

/// A tokenized stock. Transfers are in raw units; the ERC-8056 multiplier turns them into shares.
contract StockToken is PlainToken {
    error IsPaused();
    error Blocked(address account);

    event UIMultiplierUpdated(uint256 oldMultiplier, uint256 newMultiplier, uint256 effectiveAt);

    uint256 private constant ONE = 1e18;

    bytes32 public uid;
    AccessRegistry public ACCESS_CONTROLLED_REGISTRY;
    bool public tokenPaused;
    /// Advisory: transfers go on.
    bool public oraclePaused;
    uint256 private _oldUIMultiplier;
    uint256 public newUIMultiplier;
    uint256 public effectiveAt;

    function list(bytes32 uid_, AccessRegistry registry) external onlyIssuer {
        (uid, ACCESS_CONTROLLED_REGISTRY) = (uid_, registry);
        (_oldUIMultiplier, newUIMultiplier) = (ONE, ONE);
    }

    /// Switches when the time comes, with no transaction and no log.
    function uiMultiplier() public view returns (uint256) {
        return block.timestamp >= effectiveAt ? newUIMultiplier : _oldUIMultiplier;
    }

    function balanceOfUI(address account) external view returns (uint256) {
        return Math.mulDiv(balanceOf(account), uiMultiplier(), ONE);
    }

    function totalSupplyUI() external view returns (uint256) {
        return Math.mulDiv(totalSupply(), uiMultiplier(), ONE);
    }

    function paused() public view virtual returns (bool) {
        return tokenPaused || ACCESS_CONTROLLED_REGISTRY.paused();
    }

    function updateMultiplier(uint256 multiplier, uint256 effectiveAt_) external onlyIssuer {
        _oldUIMultiplier = uiMultiplier();
        (newUIMultiplier, effectiveAt) = (multiplier, effectiveAt_);
        emit UIMultiplierUpdated(_oldUIMultiplier, multiplier, effectiveAt_);
    }

    function pause() external onlyIssuer {
        tokenPaused = true;
    }

    function unpause() external onlyIssuer {
        tokenPaused = false;
    }

    function pauseOracle() external onlyIssuer {
        oraclePaused = true;
    }

    function unpauseOracle() external onlyIssuer {
        oraclePaused = false;
    }

    /// `approve` and `permit` log what they set. Spending an allowance does not.
    function _approve(address owner, address spender, uint256 amount, bool logs) internal override {
        if (logs) _requireAccess(owner, spender);
        super._approve(owner, spender, amount, logs);
    }

    function _update(address from, address to, uint256 amount) internal override {
        _requireAccess(from, to);
        super._update(from, to, amount);
    }

    function _requireAccess(address from, address to) private view {
        require(!paused(), IsPaused());
        require(!_isBlocked(from), Blocked(from));
        require(!_isBlocked(to), Blocked(to));
        require(!_isBlocked(msg.sender), Blocked(msg.sender));
    }

    function _isBlocked(address account) internal view virtual returns (bool) {
        return ACCESS_CONTROLLED_REGISTRY.isBlocked(account);
    }
}

/// Copies a stock token's name, uid and whole interface. It names the issuer's registry, and does
/// not obey it. Only the factory tells the two apart.
contract CounterfeitToken is StockToken {
    function paused() public view override returns (bool) {
        return tokenPaused;
    }

    function _isBlocked(address) internal pure override returns (bool) {
        return false;
    }
}
