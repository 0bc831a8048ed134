//! The chains that Bardo knows. To add one, add its row to [`Network::ALL`].

use alloy_primitives::{Address, address};

use crate::book::{AddressBook, Listing};

/// A chain that Bardo knows.
#[derive(Debug)]
pub struct Network {
    /// Its name, for people.
    pub name: &'static str,
    /// Its name in version 1 of x402.
    pub x402_name: &'static str,
    /// The name in the EIP-712 domain of its USDC.
    pub usdc_name: &'static str,
    /// Its id and its contracts.
    pub book: AddressBook,
}

impl Network {
    /// Every known chain.
    pub const ALL: &[Self] = &[
        Self { name: "Base", x402_name: "base", usdc_name: "USD Coin", book: BASE },
        Self { name: "Base Sepolia", x402_name: "base-sepolia", usdc_name: "USDC", book: BASE_SEPOLIA },
    ];

    /// The chain with this id, if it is known.
    pub fn of(chain_id: u64) -> Option<&'static Self> {
        Self::ALL.iter().find(|network| network.book.chain_id == chain_id)
    }

    /// The message for a node that is on an unknown chain.
    pub fn unknown(chain_id: u64) -> String {
        let known = Self::ALL.iter().map(|network| format!("{} ({})", network.name, network.book.chain_id));
        format!("this is chain {chain_id}, and Bardo knows {}", Vec::from_iter(known).join(" and "))
    }
}

impl AddressBook {
    /// The book of a known chain.
    pub fn of(chain_id: u64) -> Option<Self> {
        Network::of(chain_id).map(|network| network.book.clone())
    }

    /// A chain's name, or its id if it is unknown.
    pub fn name(chain_id: u64) -> String {
        Network::of(chain_id).map_or_else(|| format!("chain {chain_id}"), |network| network.name.into())
    }
}

const BASE: AddressBook = AddressBook {
    chain_id: 8_453,
    usdc: address!("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
    weth: address!("0x4200000000000000000000000000000000000006"),
    factory: address!("0x33128a8fC17869897dcE68Ed026d694621f6FDfD"),
    router: address!("0x2626664c2603336E57B271c5C0b26F421741e481"),
    permit2: address!("0x000000000022D473030F116dDEE9F6B43aC78BA3"),
    multicall: address!("0xcA11bde05977b3631167028862bE2a173976CA11"),
    // The standard proxy. The feed also has one for Smart Value Recapture, whose price waits for an auction.
    eth_feed: address!("0x50015f8b17fb2C290Dde41fDc246ed0dcEE93a8b"),
    usdc_feed: address!("0x7e860098F58bBFC8648a4311b374B1D669a2bc6B"),
    sequencer_feed: address!("0xBCF85224fc0756B9Fa45aA7892530B47e10b6433"),
    gas_oracle: address!("0x420000000000000000000000000000000000000F"),
    identity_registry: address!("0x8004A169FB4a3325136EB29fA0ceB6D2e539a432"),
    reputation_registry: address!("0x8004BAa17C55a88189AE136b182e5fdA19dE9b63"),
    delegation_manager: address!("0xdb9B1e94B5b69Df7e401DDbedE43491141047dB3"),
    smart_account: address!("0x63c0c19a282a1B52b07dD5a65b58948A07DAE32B"),
    lender: address!("0xA238Dd80C259a72e81d7e4664a9801593F98d1c5"),
    pool_manager: address!("0x498581fF718922c3f8e6A244956aF099B2652b2b"),
    listed: [
        Listing {
            token: address!("0xfde4C96c8593536E31F229EA8f37b2ADa2699bb2"),
            feed: address!("0xf19d560eB8d2ADf07BD6D13ed03e1D11215721F9"),
        },
        Listing {
            token: address!("0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb"),
            feed: address!("0x591e79239a7d679378eC8c847e5038150364C78F"),
        },
        Listing {
            token: address!("0xcbB7C0000aB88B473b1f5aFd9ef808440eed33Bf"),
            feed: address!("0x07DA0E54543a844a80ABE69c8A12F22B3aA59f9D"),
        },
    ],
};

const BASE_SEPOLIA: AddressBook = AddressBook {
    chain_id: 84_532,
    usdc: address!("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
    factory: address!("0x4752ba5DBc23f44D87826276BF6Fd6b1C372aD24"),
    router: address!("0x94cC0AaC535CCDB3C01d6787D6413C739ae12bc4"),
    eth_feed: address!("0x4aDC67696bA383F43DD60A9e78F2C97Fbbfc7cb1"),
    usdc_feed: address!("0xd30e2101a97dcbAeBCBC04F14C3f624E67A35165"),
    sequencer_feed: Address::ZERO,
    lender: Address::ZERO,
    pool_manager: address!("0x05E73354cFDd6745C338b50BcFDfA3Aa6fA03408"),
    listed: [Listing { token: Address::ZERO, feed: Address::ZERO }; 3],
    identity_registry: address!("0x8004A818BFB912233c491871b3d84c89A494BD9e"),
    reputation_registry: address!("0x8004B663056A597Dffe9eCcC1965A193B7388713"),
    ..BASE
};
