"""EIP-712 data as the allowances that its signature would give. Only permits can be read."""

from typing import Any

from pydantic import Field

from crashlab_evm.addresses import checksummed
from crashlab_evm.profiles import Profile
from crashlab_kit.text import quoted
from crashlab_policy.authorize.subjects import Account, Fields, Number, Unjudgeable, read_fields
from crashlab_protos.v1.policy_pb2 import Effects

# A signature covers the types too, so with any others the same values would mean something else.
_DETAILS = {"PermitDetails": "address token,uint160 amount,uint48 expiration,uint48 nonce"}
_TYPES = {
    "Permit": {
        "Permit": "address owner,address spender,uint256 value,uint256 nonce,uint256 deadline"
    },
    "PermitSingle": {"PermitSingle": "PermitDetails details,address spender,uint256 sigDeadline"}
    | _DETAILS,
    "PermitBatch": {"PermitBatch": "PermitDetails[] details,address spender,uint256 sigDeadline"}
    | _DETAILS,
}
_DOMAIN = "EIP712Domain"
_PLACE = {"uint256 chainId", "address verifyingContract"}


class _Member(Fields):
    name: str
    type: str


class _Domain(Fields):
    name: str | None = None
    version: str | None = None
    chain_id: Number
    verifying_contract: Account


class _Permit(Fields):
    """ERC-2612's. Its deadline ends the signature, and not the allowance."""

    owner: Account
    spender: Account
    value: Number
    nonce: Number
    deadline: Number


class _Details(Fields):
    token: Account
    amount: Number
    expiration: Number = Field(lt=2**48)
    nonce: Number


class _PermitBatch(Fields):
    details: list[_Details] = Field(min_length=1, max_length=16)
    spender: Account
    sig_deadline: Number


def _approval(token: str, spender: str, amount: int, end_s: int | None) -> Effects.Approval:
    return Effects.Approval(
        token=checksummed(token),
        spender=checksummed(spender),
        amount=str(amount),
        expires_at_s=end_s,
    )


class TypedData(Fields):
    types: dict[str, list[_Member]]
    primary_type: str
    domain: _Domain
    message: dict[str, Any]

    @property
    def chain_id(self) -> int:
        return self.domain.chain_id

    def _require_known_types(self) -> None:
        members = {name: [f"{m.type} {m.name}" for m in each] for name, each in self.types.items()}
        if not _PLACE.issubset(members.pop(_DOMAIN, _PLACE)):
            raise Unjudgeable("Its domain's type leaves out the chain or the contract.")
        written = {name: ",".join(each) for name, each in members.items()}
        if written != _TYPES.get(self.primary_type):
            raise Unjudgeable(
                f"{quoted(self.primary_type)} cannot be decoded. Only ERC-2612's Permit, and "
                "Permit2's PermitSingle and PermitBatch can, with their usual types."
            )

    def _approvals(self, chain: Profile, wallet: str) -> list[Effects.Approval]:
        contract = self.domain.verifying_contract
        if self.primary_type == "Permit":
            permit = read_fields(_Permit, self.message)
            if permit.owner != wallet:
                raise Unjudgeable(f"Its owner is {permit.owner}, which is not the wallet.")
            return [_approval(contract, permit.spender, permit.value, None)]
        if checksummed(contract) not in chain.contracts.permit2:
            raise Unjudgeable(f"It is for {contract}, which is not Permit2.")
        as_batch = {"details": [self.message.get("details")]}
        is_single = self.primary_type == "PermitSingle"
        batch = read_fields(_PermitBatch, self.message | (as_batch if is_single else {}))
        return [_approval(d.token, batch.spender, d.amount, d.expiration) for d in batch.details]

    def effects(self, chain: Profile, wallet: str) -> Effects:
        self._require_known_types()
        return Effects(
            to=checksummed(self.domain.verifying_contract),
            approvals=self._approvals(chain, wallet),
            max_gas_fee_wei="0",
        )
