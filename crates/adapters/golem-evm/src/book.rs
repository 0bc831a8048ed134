//! One chain's addresses. They come from the table of chains or from the owner, and never from the chain or a model.

use alloy_primitives::{Address, address};
use golem_core::Untrusted;

use crate::error::ChainError;

/// One chain's contracts. The zero address means that the chain lacks that contract.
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
    pub listed: [Listing; 3],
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
    /// MetaMask's caveat for a limit on all transfers together.
    pub const AMOUNT_ENFORCER: Address = address!("0xf100b0819427117EcF76Ed94B358B1A5b5C6D2Fc");
    /// MetaMask's caveat for an expiry.
    pub const TIME_ENFORCER: Address = address!("0x1046bb45C8d673d4ea75321280DB34899413c069");
    /// MetaMask's caveat for a limit on the ether that a call carries.
    pub const VALUE_ENFORCER: Address = address!("0x92Bf12322527cAA612fd31a0e810472BBB106A8F");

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
    pub fn token(&self, name: &str) -> Result<Address, ChainError> {
        let (name, tokens) = (name.trim(), self.tokens());
        let is_meant = |symbol: &str| {
            ["", "W", "CB"].iter().any(|start| symbol.eq_ignore_ascii_case(&format!("{start}{name}")))
        };
        let known = tokens.iter().find(|(symbol, _)| is_meant(symbol)).map(|(_, known)| known.token);
        known.map_or_else(|| parse_address(name), Ok).map_err(|complaint| {
            let symbols = Vec::from_iter(tokens.iter().map(|(symbol, _)| *symbol)).join(", ");
            ChainError::Input(format!("`{}` is none of {symbols}, and {complaint}", Untrusted::excerpt(name)))
        })
    }

    /// Whether this pair's first token is the one to quote prices in. Stablecoins come first, then ether, then bitcoin.
    pub fn is_quote_first(&self, tokens: [Address; 2]) -> bool {
        let [usdt, dai, cbbtc] = self.listed.map(|listing| listing.token);
        let [first, second] = tokens
            .map(|token| [cbbtc, self.weth, dai, usdt, self.usdc].iter().position(|known| *known == token));
        first > second
    }
}

/// Parses an address. One in mixed case must pass its EIP-55 checksum, which catches most typing mistakes.
pub fn parse_address(text: &str) -> Result<Address, String> {
    let address: Address = text.parse().map_err(|_| "is not an address of 0x and 40 hexadecimal digits")?;
    let is_checked = text == text.to_lowercase() || Address::parse_checksummed(text, None).is_ok();
    is_checked.then_some(address).ok_or_else(|| "fails its checksum, so it has a slip in it".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chainlink's documentation lists both proxies, and says that the second's price waits for an auction.
    #[test]
    fn ether_on_base_is_priced_by_the_standard_proxy_and_not_the_one_for_smart_value_recapture() {
        let feed = AddressBook::of(8_453).unwrap().eth_feed.to_string();
        assert!(feed.starts_with("0x50015f8b") && !feed.starts_with("0x71041ddd"), "{feed}");
    }

    #[test]
    fn every_address_has_a_right_checksum() {
        let written = [include_str!("book.rs"), include_str!("networks.rs"), include_str!("create2.rs")]
            .into_iter()
            .flat_map(|text| text.split("address!(\"").skip(1))
            .map(|rest| &rest[..42]);
        let checked = written
            .filter(|text| text.starts_with("0x"))
            .map(|text| Address::parse_checksummed(text, None).unwrap());
        assert_eq!(checked.count(), 35);
    }
}
