//! Bardo's custody contracts, and where they are on a chain.

use alloy_primitives::{Address, B256, address, hex, keccak256};
use alloy_sol_types::SolValue;
use golem_evm::{AddressBook, Create2Contract};
use golem_venues::Venue;
use golem_venues::uniswap::pool_address;

/// PolicyCage, the caveat enforcer that holds a key to its grant. Deploying it also deploys the Warden.
pub(crate) fn policy_cage(book: &AddressBook) -> Create2Contract {
    let artifact = include_str!("../../../../contracts/artifacts/PolicyCage.hex");
    let arguments = (book.delegation_manager, book.usdc, book.usdc_feed);
    Create2Contract::new("PolicyCage and the Warden", artifact, &arguments.abi_encode())
}

/// Where version 0.1.0 put its PolicyCage, on every chain.
pub(crate) const RELEASED_CAGE: Address = address!("0x8da97d560bb2bf36061603215bd38d05ea2c5e82");

/// The Warden of the PolicyCage at this address, which is the first contract that PolicyCage creates.
pub(crate) fn warden(cage: Address) -> Address {
    cage.create(1)
}

/// The factory of trading accounts.
pub fn account_factory(book: &AddressBook) -> Create2Contract {
    let artifact = include_str!("../../../../contracts/artifacts/AccountFactory.hex");
    Create2Contract::new("the factory of trading accounts", artifact, &book.delegation_manager.abi_encode())
}

/// Where the factory puts this owner's trading account.
pub fn account_address(book: &AddressBook, owner: Address) -> Address {
    let artifact = include_str!("../../../../contracts/artifacts/TradingAccount.hex");
    let mut code = hex::decode(artifact.trim()).expect("an artifact is hexadecimal");
    code.extend((owner, book.delegation_manager).abi_encode());
    account_factory(book).address().create2_from_code(B256::ZERO, code)
}

/// The Annex that holds the liquidity and loans of this delegator's key.
pub(crate) fn annex_contract(venue: &Venue, owner: Address, key: Address) -> Create2Contract {
    let book = &venue.book;
    let mut arguments = (owner, book.weth, book.usdc, book.lender, venue.pool()).abi_encode();
    let artifact = if venue.is_v4 {
        arguments.extend(venue.fee.abi_encode());
        include_str!("../../../../contracts/artifacts/AnnexV4.hex")
    } else {
        include_str!("../../../../contracts/artifacts/AnnexV3.hex")
    };
    Create2Contract::new("the Golem's Annex", artifact, &arguments).with_salt(keccak256(key))
}

/// Tally, which measures what an owner's exit brings into their wallet.
pub(crate) fn tally() -> Create2Contract {
    Create2Contract::new("Tally", include_str!("../../../../contracts/artifacts/Tally.hex"), &[])
}

/// The vault factory. Its address follows from the contracts named here, so its vaults can use no others.
pub(crate) fn vault_factory(book: &AddressBook) -> Create2Contract {
    let arguments = (
        policy_cage(book).address(),
        book.identity_registry,
        book.weth,
        book.usdc,
        book.router,
        pool_address(book, [book.weth, book.usdc], Venue::USUAL_FEE),
        book.eth_feed,
        book.usdc_feed,
        book.sequencer_feed,
    );
    let artifact = include_str!("../../../../contracts/artifacts/VaultFactory.hex");
    Create2Contract::new("the vault factory", artifact, &arguments.abi_encode())
}
