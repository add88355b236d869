// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {HoneypotToken, TaxedToken, WrappedEther} from "../src/Tokens.sol";
import {Base} from "./Base.sol";

contract TokensTest is Base {
    function test_etherWrapsAndUnwraps() public {
        WrappedEther weth = new WrappedEther();
        vm.deal(ALICE, 3 ether);
        vm.prank(ALICE);
        weth.deposit{value: 3 ether}();
        vm.prank(ALICE);
        weth.withdraw(1 ether);
        vm.assertEq(weth.balanceOf(ALICE), 2 ether);
        vm.assertEq(ALICE.balance, 1 ether);
    }

    function test_aHoneypotIsBoughtAndNeverSold() public {
        (HoneypotToken token, address pool) = (new HoneypotToken(), BOB);
        token.initialize("Moon", "MOON", 18);
        token.allowSender(pool);
        token.mint(pool, 10);
        vm.prank(pool);
        token.transfer(ALICE, 10);
        vm.expectRevert(HoneypotToken.TransferFailed.selector);
        vm.prank(ALICE);
        token.transfer(pool, 1);
    }

    function testFuzz_aTaxIsRoundedDownAndNothingIsLost(uint128 amount, uint16 bps) public {
        bps %= 10_001;
        TaxedToken token = new TaxedToken();
        token.initialize("Toll", "TOLL", 18);
        token.setTaxBps(bps);
        token.mint(ALICE, amount);
        vm.prank(ALICE);
        token.transfer(BOB, amount);
        uint256 tax = uint256(amount) * bps / 10_000;
        vm.assertEq(token.balanceOf(address(this)), tax);
        vm.assertEq(token.balanceOf(BOB), amount - tax);
    }
}
