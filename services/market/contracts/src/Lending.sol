// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {EquityFeed} from "./EquityFeed.sol";
import {Issued} from "./Issued.sol";
import {StockToken} from "./StockToken.sol";
import {PlainToken} from "./Tokens.sol";

/// Lends a dollar token against a stock token. The three markets differ only in `_price`.
abstract contract LendingMarket is Issued {
    error Unhealthy();

    uint256 internal constant ONE = 1e18;
    uint256 public constant LIQUIDATION_THRESHOLD = 0.8e18;

    StockToken public stock;
    EquityFeed public feed;
    PlainToken public dollar;
    mapping(address => uint256) public collateralOf;
    mapping(address => uint256) public debtOf;

    function initialize(StockToken stock_, EquityFeed feed_, PlainToken dollar_)
        external
        initializer
    {
        (stock, feed, dollar) = (stock_, feed_, dollar_);
    }

    function deposit(uint256 amount) external {
        collateralOf[msg.sender] += amount;
        require(stock.transferFrom(msg.sender, address(this), amount));
    }

    function borrow(uint256 amount) external {
        debtOf[msg.sender] += amount;
        require(healthFactor(msg.sender) >= ONE, Unhealthy());
        require(dollar.transfer(msg.sender, amount));
    }

    /// Scaled by 1e18. Below one, the account can be liquidated.
    function healthFactor(address account) public view returns (uint256) {
        if (debtOf[account] == 0) return type(uint256).max;
        uint256 value = collateralOf[account] * _price() * 10 ** dollar.decimals() / 10
            ** (stock.decimals() + feed.decimals());
        return value * LIQUIDATION_THRESHOLD / debtOf[account];
    }

    /// What the market takes one raw token to be worth, in the feed's units.
    function _price() internal view virtual returns (uint256);
}

contract CorrectLending is LendingMarket {
    error BadFeed();

    uint256 public constant MAX_FEED_AGE = 1 hours;

    function _price() internal view override returns (uint256) {
        (, int256 answer,, uint256 updatedAt,) = feed.latestRoundData();
        bool fresh = updatedAt + MAX_FEED_AGE >= block.timestamp;
        require(answer > 0 && fresh && !stock.oraclePaused(), BadFeed());
        return uint256(answer);
    }
}

/// Faulty on purpose: it applies the multiplier that the feed already includes, on any round.
contract DoubleMultiplierLending is LendingMarket {
    function _price() internal view override returns (uint256) {
        return uint256(feed.latestAnswer()) * stock.uiMultiplier() / ONE;
    }
}

/// Faulty on purpose: it prices raw tokens as if each were one share, on any round.
contract RawBalanceSpotFeedLending is LendingMarket {
    function _price() internal view override returns (uint256) {
        return uint256(feed.latestAnswer()) * ONE / stock.uiMultiplier();
    }
}
