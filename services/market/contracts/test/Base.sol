// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {EquityFeed} from "../src/EquityFeed.sol";
import {AccessRegistry, StockFactory} from "../src/Issuer.sol";
import {StockToken} from "../src/StockToken.sol";

/// The cheat codes that these tests use.
interface Vm {
    function assertEq(uint256 left, uint256 right) external pure;
    function deal(address account, uint256 balance) external;
    function expectEmit() external;
    function expectRevert(bytes calldata data) external;
    function expectRevert(bytes4 selector) external;
    function prank(address sender) external;
    function warp(uint256 timestamp) external;
}

/// A genuine GME at $25, of which this contract is the issuer and Alice holds 10.
abstract contract Base {
    Vm internal constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));
    address internal constant ALICE = address(0xA11CE);
    address internal constant BOB = address(0xB0B);
    bytes32 internal constant UID = keccak256("GME");
    uint256 internal constant NOW = 1_789_498_800;

    AccessRegistry internal registry = new AccessRegistry();
    StockFactory internal factory = new StockFactory();
    StockToken internal gme = new StockToken();
    EquityFeed internal feed = new EquityFeed();

    function setUp() public virtual {
        vm.warp(NOW);
        registry.initialize();
        factory.initialize();
        issue(gme);
        factory.register(UID, address(gme));
        feed.initialize("GME / USD", 8);
        feed.publish(25e8, NOW - 60);
    }

    function issue(StockToken token) internal {
        token.initialize("GameStop", "GME", 18);
        token.list(UID, registry);
        token.mint(ALICE, 10e18);
    }

    function only(address account) internal pure returns (address[] memory accounts) {
        accounts = new address[](1);
        accounts[0] = account;
    }
}
