// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {EquityFeed} from "../src/EquityFeed.sol";
import {Issued} from "../src/Issued.sol";
import {StockFactory} from "../src/Issuer.sol";
import {CounterfeitToken, StockToken} from "../src/StockToken.sol";
import {Base} from "./Base.sol";

contract StockTokenTest is Base {
    function test_startsWithNoChangeScheduled() public view {
        vm.assertEq(gme.uiMultiplier(), 1e18);
        vm.assertEq(gme.newUIMultiplier(), 1e18);
        vm.assertEq(gme.effectiveAt(), 0);
    }

    function test_aSplitIsAnnouncedAndThenSwitchesByItself() public {
        vm.expectEmit();
        emit StockToken.UIMultiplierUpdated(1e18, 4e18, NOW + 100);
        gme.updateMultiplier(4e18, NOW + 100);
        vm.warp(NOW + 99);
        vm.assertEq(gme.balanceOfUI(ALICE), 10e18);
        vm.warp(NOW + 100);
        vm.assertEq(gme.balanceOfUI(ALICE), 40e18);
        vm.assertEq(gme.totalSupplyUI(), 40e18);
        vm.assertEq(gme.balanceOf(ALICE), 10e18);
        vm.assertEq(gme.effectiveAt(), NOW + 100);
    }

    function test_aPendingChangeCanBeReplaced() public {
        gme.updateMultiplier(4e18, NOW + 100);
        gme.updateMultiplier(0.5e18, NOW + 200);
        vm.warp(NOW + 150);
        vm.assertEq(gme.uiMultiplier(), 1e18);
        vm.warp(NOW + 200);
        vm.assertEq(gme.uiMultiplier(), 0.5e18);
    }

    function testFuzz_sharesAreRoundedDown(uint128 raw, uint96 multiplier) public {
        gme.mint(BOB, raw);
        gme.updateMultiplier(multiplier, NOW);
        vm.assertEq(gme.balanceOfUI(BOB), uint256(raw) * multiplier / 1e18);
    }

    function test_itsOwnPauseStopsTransfersUntilLifted() public {
        gme.pause();
        assert(gme.paused() && gme.tokenPaused());
        vm.expectRevert(StockToken.IsPaused.selector);
        send(gme);
        gme.unpause();
        send(gme);
        vm.assertEq(gme.balanceOf(BOB), 1);
    }

    function test_theRegistrysPauseStopsTransfersAndApprovals() public {
        registry.pause();
        assert(gme.paused() && !gme.tokenPaused());
        vm.expectRevert(StockToken.IsPaused.selector);
        send(gme);
        vm.expectRevert(StockToken.IsPaused.selector);
        gme.approve(BOB, 1);
        registry.unpause();
        assert(!gme.paused());
    }

    function test_anOraclePauseIsOnlyAdvice() public {
        gme.pauseOracle();
        assert(gme.oraclePaused());
        send(gme);
        gme.unpauseOracle();
        assert(!gme.oraclePaused());
    }

    function test_senderRecipientAndCallerAreEachChecked() public {
        vm.prank(ALICE);
        gme.approve(address(this), 1);
        address[3] memory parties = [ALICE, BOB, address(this)];
        for (uint256 i; i < parties.length; i++) {
            registry.blockAccounts(only(parties[i]));
            vm.expectRevert(abi.encodeWithSelector(StockToken.Blocked.selector, parties[i]));
            gme.transferFrom(ALICE, BOB, 1);
            registry.unblockAccounts(only(parties[i]));
        }
        assert(gme.transferFrom(ALICE, BOB, 1));
    }

    function test_theIssuerCanBurnFromABlockedAccount() public {
        registry.blockAccounts(only(ALICE));
        gme.adminBurn(ALICE, 4e18);
        vm.assertEq(gme.totalSupply(), 6e18);
    }

    function test_nobodyElseIsTheIssuer() public {
        vm.expectRevert(abi.encodeWithSelector(Issued.NotIssuer.selector, BOB));
        vm.prank(BOB);
        gme.mint(BOB, 1);
        vm.expectRevert(Issued.AlreadyInitialized.selector);
        vm.prank(BOB);
        gme.initialize("Mine", "MINE", 18);
    }

    function test_onlyTheFactoryExposesACounterfeit() public {
        StockToken fake = new CounterfeitToken();
        issue(fake);
        assert(fake.uid() == gme.uid() && fake.ACCESS_CONTROLLED_REGISTRY() == registry);
        assert(factory.tokenAddress(fake.uid()) == address(gme));
        vm.expectRevert(abi.encodeWithSelector(StockFactory.UidTaken.selector, UID));
        factory.register(UID, address(fake));
    }

    function test_aCounterfeitIgnoresTheRegistry() public {
        StockToken fake = new CounterfeitToken();
        issue(fake);
        registry.pause();
        registry.blockAccounts(only(ALICE));
        send(fake);
        vm.assertEq(fake.balanceOf(BOB), 1);
    }

    function test_theFeedKeepsItsRounds() public {
        feed.publish(-1, NOW);
        (uint80 id, int256 answer,, uint256 updatedAt,) = feed.latestRoundData();
        assert(id == 2 && answer == -1 && updatedAt == NOW);
        (, answer,, updatedAt,) = feed.getRoundData(1);
        assert(answer == 25e8 && updatedAt == NOW - 60);
        vm.expectRevert(abi.encodeWithSelector(EquityFeed.NoRound.selector, 3));
        feed.getRoundData(3);
    }

    function send(StockToken token) private {
        vm.prank(ALICE);
        token.transfer(BOB, 1);
    }
}
