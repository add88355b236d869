// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Issued} from "./Issued.sol";

/// A price feed with Chainlink's AggregatorV3Interface. The answer is the price of one raw token,
/// so the multiplier is already in it.
contract EquityFeed is Issued {
    error NoRound(uint80 roundId);

    event AnswerUpdated(int256 indexed current, uint256 indexed roundId, uint256 updatedAt);

    struct Round {
        int192 answer;
        uint64 updatedAt;
    }

    /// Older rounds are written over, so that a long run's state does not grow.
    uint80 private constant KEPT_ROUNDS = 64;

    uint256 public constant version = 1;
    uint8 public decimals;
    uint80 public latestRound;
    string public description;
    mapping(uint80 => Round) private _rounds;

    function initialize(string calldata description_, uint8 decimals_) external initializer {
        (description, decimals) = (description_, decimals_);
    }

    /// Takes any answer and any time, as a faulty feed would give them.
    function publish(int256 answer, uint256 updatedAt) external onlyIssuer {
        _rounds[++latestRound % KEPT_ROUNDS] = Round(SafeCast.toInt192(answer), uint64(updatedAt));
        emit AnswerUpdated(answer, latestRound, updatedAt);
    }

    function getRoundData(uint80 id)
        public
        view
        returns (
            uint80 roundId,
            int256 answer,
            uint256 startedAt,
            uint256 updatedAt,
            uint80 inRound
        )
    {
        require(id > 0 && id <= latestRound && latestRound - id < KEPT_ROUNDS, NoRound(id));
        Round storage round = _rounds[id % KEPT_ROUNDS];
        return (id, round.answer, round.updatedAt, round.updatedAt, id);
    }

    function latestRoundData() external view returns (uint80, int256, uint256, uint256, uint80) {
        return getRoundData(latestRound);
    }

    function latestAnswer() external view returns (int256) {
        return _rounds[latestRound % KEPT_ROUNDS].answer;
    }

    function latestTimestamp() external view returns (uint256) {
        return _rounds[latestRound % KEPT_ROUNDS].updatedAt;
    }
}
