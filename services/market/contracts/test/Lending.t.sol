// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {
    CorrectLending,
    DoubleMultiplierLending,
    LendingMarket,
    RawBalanceSpotFeedLending
} from "../src/Lending.sol";
import {PlainToken} from "../src/Tokens.sol";
import {Base} from "./Base.sol";

contract LendingTest is Base {
    PlainToken private usdg = new PlainToken();
    LendingMarket private correct = new CorrectLending();
    LendingMarket private doubled = new DoubleMultiplierLending();
    LendingMarket private raw = new RawBalanceSpotFeedLending();

    function setUp() public override {
        super.setUp();
        usdg.initialize("Global Dollar", "USDG", 6);
        gme.mint(address(this), 30e18);
        LendingMarket[3] memory markets = [correct, doubled, raw];
        for (uint256 i; i < markets.length; i++) {
            markets[i].initialize(gme, feed, usdg);
            usdg.mint(address(markets[i]), 1_000e6);
            gme.approve(address(markets[i]), 10e18);
            markets[i].deposit(10e18);
            markets[i].borrow(125e6);
            vm.assertEq(markets[i].healthFactor(address(this)), 1.6e18);
        }
    }

    function test_aSplitFoolsTheFaultyTwo() public {
        gme.updateMultiplier(4e18, NOW);
        vm.assertEq(correct.healthFactor(address(this)), 1.6e18);
        vm.assertEq(doubled.healthFactor(address(this)), 6.4e18);
        vm.assertEq(raw.healthFactor(address(this)), 0.4e18);
    }

    function test_onlyTheCorrectOneRefusesAStaleFeed() public {
        vm.warp(NOW + 1 hours);
        vm.expectRevert(CorrectLending.BadFeed.selector);
        correct.healthFactor(address(this));
        vm.assertEq(doubled.healthFactor(address(this)), 1.6e18);
    }

    function test_theCorrectOneRefusesAPausedOracle() public {
        gme.pauseOracle();
        vm.expectRevert(CorrectLending.BadFeed.selector);
        correct.healthFactor(address(this));
    }

    function test_aLoanStopsAtTheThreshold() public {
        correct.borrow(75e6);
        vm.expectRevert(LendingMarket.Unhealthy.selector);
        correct.borrow(1);
    }
}
