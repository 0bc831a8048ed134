//! The local chain's own accounts and contracts, which no address book lists.

use alloy_primitives::Address;

pub(crate) const OPERATOR: Address = Address::repeat_byte(0xd0);
pub(crate) const MAKER: Address = Address::repeat_byte(0xd1);
pub(crate) const SEQUENCER_FEED: Address = Address::repeat_byte(0xd2);
pub(crate) const LENDER: Address = Address::repeat_byte(0xd7);
pub(crate) const USDC_ADMIN: Address = Address::repeat_byte(0xd3);
pub(crate) const USDC_CODE: Address = Address::repeat_byte(0xd4);
pub(crate) const SIGNATURE_CHECKER: Address = Address::repeat_byte(0xd5);
pub(crate) const ENTRY_POINT: Address = Address::repeat_byte(0xd6);
