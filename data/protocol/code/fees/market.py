"""The crate fee market."""

DENOMINATOR = 8


def calc_crate_fee(parent_fee, used, target):
    """The next block's fee, as EIP-90001 gives it."""
    return parent_fee + parent_fee * (used - target) // target // DENOMINATOR
