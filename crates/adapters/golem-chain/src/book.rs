//! Where the contracts are. Addresses come from here or from the owner, and never from the chain or a model.

use alloy_primitives::{Address, B256, address, hex};
use alloy_sol_types::SolValue;

/// The CREATE2 factory that every OP Stack chain, and anvil, starts with.
pub(crate) const DEPLOYER: Address = address!("0x4e59b44847b379578588920cA78FbF26c0B4956C");

/// One chain's contracts. The zero address stands for one that it lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressBook {
    /// The chain's id.
    pub chain_id: u64,
    /// Circle's USDC.
    pub usdc: Address,
    /// Wrapped ether.
    pub weth: Address,
    /// Uniswap V3's factory.
    pub factory: Address,
    /// Uniswap's SwapRouter02.
    pub router: Address,
    /// Uniswap's Permit2.
    pub permit2: Address,
    /// Multicall3.
    pub multicall: Address,
    /// Chainlink's ETH/USD.
    pub eth_feed: Address,
    /// Chainlink's USDC/USD.
    pub usdc_feed: Address,
    /// Chainlink's sequencer uptime feed.
    pub sequencer_feed: Address,
    /// The OP Stack's GasPriceOracle.
    pub gas_oracle: Address,
    /// ERC-8004's identity registry.
    pub identity_registry: Address,
    /// ERC-8004's reputation registry.
    pub reputation_registry: Address,
    /// MetaMask's DelegationManager 1.3.
    pub delegation_manager: Address,
    /// MetaMask's account code for EIP-7702.
    pub smart_account: Address,
    /// Aave V3's Pool.
    pub lender: Address,
    /// Uniswap V4's PoolManager.
    pub pool_manager: Address,
    /// USDT, DAI and cbBTC, in the order of [`Self::LISTED`].
    pub(crate) listed: [Listing; 3],
}

/// A token that a strategy may hold besides WETH and USDC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its contract.
    pub token: Address,
    /// Chainlink's price of it in dollars.
    pub feed: Address,
}

impl AddressBook {
    /// The symbols of the other tokens that it may list.
    pub const LISTED: [&str; 3] = ["USDT", "DAI", "CBBTC"];
    /// MetaMask's stock caveat for a limit on transfers in each period.
    pub const PERIOD_ENFORCER: Address = address!("0x474e3Ae7E169e940607cC624Da8A15Eb120139aB");
    /// Its caveat for a limit on all transfers.
    pub const AMOUNT_ENFORCER: Address = address!("0xf100b0819427117EcF76Ed94B358B1A5b5C6D2Fc");
    /// Its caveat for an expiry.
    pub const TIME_ENFORCER: Address = address!("0x1046bb45C8d673d4ea75321280DB34899413c069");
    /// Its caveat for a limit on the ether that a call carries.
    pub const VALUE_ENFORCER: Address = address!("0x92Bf12322527cAA612fd31a0e810472BBB106A8F");

    /// The book of Base (8453) or Base Sepolia (84532).
    pub fn of(chain_id: u64) -> Option<Self> {
        let base = Self {
            chain_id,
            usdc: address!("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
            weth: address!("0x4200000000000000000000000000000000000006"),
            factory: address!("0x33128a8fC17869897dcE68Ed026d694621f6FDfD"),
            router: address!("0x2626664c2603336E57B271c5C0b26F421741e481"),
            permit2: address!("0x000000000022D473030F116dDEE9F6B43aC78BA3"),
            multicall: address!("0xcA11bde05977b3631167028862bE2a173976CA11"),
            eth_feed: address!("0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70"),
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
                (
                    address!("0xfde4C96c8593536E31F229EA8f37b2ADa2699bb2"),
                    address!("0xf19d560eB8d2ADf07BD6D13ed03e1D11215721F9"),
                ),
                (
                    address!("0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb"),
                    address!("0x591e79239a7d679378eC8c847e5038150364C78F"),
                ),
                (
                    address!("0xcbB7C0000aB88B473b1f5aFd9ef808440eed33Bf"),
                    address!("0x07DA0E54543a844a80ABE69c8A12F22B3aA59f9D"),
                ),
            ]
            .map(|(token, feed)| Listing { token, feed }),
        };
        match chain_id {
            8_453 => Some(base),
            84_532 => Some(Self {
                usdc: address!("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
                factory: address!("0x4752ba5DBc23f44D87826276BF6Fd6b1C372aD24"),
                router: address!("0x94cC0AaC535CCDB3C01d6787D6413C739ae12bc4"),
                eth_feed: address!("0x4aDC67696bA383F43DD60A9e78F2C97Fbbfc7cb1"),
                usdc_feed: address!("0xd30e2101a97dcbAeBCBC04F14C3f624E67A35165"),
                sequencer_feed: Address::ZERO,
                lender: Address::ZERO,
                pool_manager: address!("0x05E73354cFDd6745C338b50BcFDfA3Aa6fA03408"),
                listed: Default::default(),
                identity_registry: address!("0x8004A818BFB912233c491871b3d84c89A494BD9e"),
                reputation_registry: address!("0x8004B663056A597Dffe9eCcC1965A193B7388713"),
                ..base
            }),
            _ => None,
        }
    }

    /// The chain's name.
    pub fn name(chain_id: u64) -> String {
        match chain_id {
            8_453 => "Base".into(),
            84_532 => "Base Sepolia".into(),
            _ => format!("chain {chain_id}"),
        }
    }

    /// Each entry, under its key in `golem.toml`'s `[addresses]`.
    pub fn entries(&mut self) -> [(&'static str, &mut Address); 22] {
        let [usdt, dai, cbbtc] = &mut self.listed;
        [
            ("usdc", &mut self.usdc),
            ("weth", &mut self.weth),
            ("factory", &mut self.factory),
            ("router", &mut self.router),
            ("permit2", &mut self.permit2),
            ("multicall", &mut self.multicall),
            ("eth_feed", &mut self.eth_feed),
            ("usdc_feed", &mut self.usdc_feed),
            ("sequencer_feed", &mut self.sequencer_feed),
            ("gas_oracle", &mut self.gas_oracle),
            ("identity_registry", &mut self.identity_registry),
            ("reputation_registry", &mut self.reputation_registry),
            ("delegation_manager", &mut self.delegation_manager),
            ("smart_account", &mut self.smart_account),
            ("lender", &mut self.lender),
            ("pool_manager", &mut self.pool_manager),
            ("usdt", &mut usdt.token),
            ("usdt_feed", &mut usdt.feed),
            ("dai", &mut dai.token),
            ("dai_feed", &mut dai.feed),
            ("cbbtc", &mut cbbtc.token),
            ("cbbtc_feed", &mut cbbtc.feed),
        ]
    }

    /// Changes the entry with this key, if there is one.
    pub fn set(&mut self, key: &str, address: Address) {
        self.entries().into_iter().filter(|(name, _)| *name == key).for_each(|(_, entry)| *entry = address);
    }

    /// The token with this symbol, if the chain has it and its feed. BTC is cbBTC.
    pub fn listing(&self, symbol: &str) -> Option<Listing> {
        let at = Self::LISTED
            .iter()
            .position(|known| known.eq_ignore_ascii_case(symbol) || (*known, symbol) == ("CBBTC", "BTC"))?;
        Some(self.listed[at]).filter(|listing| !listing.token.is_zero() && !listing.feed.is_zero())
    }

    /// Where the Uniswap V3 pool of two tokens is, or would be. The fee is in millionths.
    pub fn pool(&self, tokens: [Address; 2], fee: u32) -> Address {
        crate::pool::Pool { is_v4: false, fee, tokens }.address(self)
    }

    /// The tokens that it knows, by symbol, with their feeds.
    pub fn tokens(&self) -> Vec<(&'static str, Listing)> {
        let main = [("WETH", self.weth, self.eth_feed), ("USDC", self.usdc, self.usdc_feed)];
        let main = main.map(|(symbol, token, feed)| (symbol, Listing { token, feed }));
        main.into_iter()
            .chain(Self::LISTED.into_iter().zip(self.listed))
            .filter(|(_, known)| !known.token.is_zero())
            .collect()
    }

    /// The token with this symbol or address. ETH is WETH, and BTC is cbBTC.
    pub fn token(&self, name: &str) -> Result<Address, crate::ChainError> {
        let (name, tokens) = (name.trim(), self.tokens());
        let is_meant = |symbol: &str| {
            ["", "W", "CB"].iter().any(|start| symbol.eq_ignore_ascii_case(&format!("{start}{name}")))
        };
        let known = tokens.iter().find(|(symbol, _)| is_meant(symbol)).map(|(_, known)| known.token);
        known.map_or_else(|| parse_address(name), Ok).map_err(|complaint| {
            let symbols = Vec::from_iter(tokens.iter().map(|(symbol, _)| *symbol)).join(", ");
            crate::ChainError::Input(format!(
                "`{}` is none of {symbols}, and {complaint}",
                golem_core::Untrusted::excerpt(name)
            ))
        })
    }

    /// Whether prices of this pair are best shown in its first token: dollars if it has any, and otherwise ether.
    pub fn is_quote_first(&self, tokens: [Address; 2]) -> bool {
        let [usdt, dai, cbbtc] = self.listed.map(|listing| listing.token);
        let [first, second] = tokens
            .map(|token| [cbbtc, self.weth, dai, usdt, self.usdc].iter().position(|known| *known == token));
        first > second
    }

    /// The Uniswap V3 pool with this address, or that of a pair such as `ETH/USDC` with this fee.
    pub fn pool_named(&self, name: &str, fee: u32) -> Result<Address, crate::ChainError> {
        match name.split_once('/') {
            Some((one, other)) => Ok(self.pool([self.token(one)?, self.token(other)?], fee)),
            None => parse_address(name.trim()).map_err(|complaint| {
                crate::ChainError::Input(format!(
                    "`{}` is not a pair such as ETH/USDC, and {complaint}",
                    golem_core::Untrusted::excerpt(name)
                ))
            }),
        }
    }

    /// The tokens that a swap may pass through.
    pub(crate) fn hops(&self) -> Vec<Address> {
        self.listed
            .iter()
            .map(|listing| listing.token)
            .chain([self.weth])
            .filter(|token| !token.is_zero())
            .collect()
    }

    pub(crate) fn router_v4_code(&self) -> Vec<u8> {
        let code = compiled(include_str!("../../../../contracts/artifacts/V4Router.hex"));
        [code, (self.pool_manager, self.weth).abi_encode()].concat()
    }

    /// Zero on a chain without Uniswap V4.
    pub(crate) fn router_v4(&self) -> Address {
        match self.pool_manager.is_zero() {
            true => Address::ZERO,
            false => DEPLOYER.create2_from_code(B256::ZERO, self.router_v4_code()),
        }
    }

    pub(crate) fn cage_code(&self) -> Vec<u8> {
        let code = compiled(include_str!("../../../../contracts/artifacts/PolicyCage.hex"));
        [code, self.delegation_manager.abi_encode()].concat()
    }

    pub(crate) fn anchors_code() -> Vec<u8> {
        compiled(include_str!("../../../../contracts/artifacts/Anchors.hex"))
    }

    /// Where PolicyCage is, or will be. The address is made from the code, so nothing else can be there.
    pub fn cage(&self) -> Address {
        DEPLOYER.create2_from_code(B256::ZERO, self.cage_code())
    }

    /// The same for Anchors.
    pub fn anchors() -> Address {
        DEPLOYER.create2_from_code(B256::ZERO, Self::anchors_code())
    }
}

/// Reads an address. One with capitals must have the right ones, which catches most slips.
pub fn parse_address(text: &str) -> Result<Address, String> {
    let address: Address = text.parse().map_err(|_| "is not an address of 0x and 40 hexadecimal digits")?;
    let is_checked = text == text.to_lowercase() || Address::parse_checksummed(text, None).is_ok();
    is_checked.then_some(address).ok_or_else(|| "fails its checksum, so it has a slip in it".into())
}

pub(crate) fn compiled(text: &str) -> Vec<u8> {
    hex::decode(text.trim()).expect("an artifact is hexadecimal")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_has_a_right_checksum() {
        let written = include_str!("book.rs").split("address!(\"").skip(1).map(|rest| &rest[..42]);
        let checked = written
            .filter(|text| text.starts_with("0x"))
            .map(|text| Address::parse_checksummed(text, None).unwrap());
        assert_eq!(checked.count(), 35);
    }
}
