//! Aave V3, from its makers' bytecode, with WETH and USDC on about the terms that they have on Base.

use alloy_primitives::{Address, B256, Bytes, U256, hex, keccak256};
use alloy_sol_types::SolValue;

use crate::addresses::{LENDER, OPERATOR};
use crate::packages::Packages;
use crate::{Devnet, DevnetError};

const LIBRARIES: [&str; 8] =
    ["Borrow", "Bridge", "Configurator", "EMode", "FlashLoan", "Liquidation", "Pool", "Supply"];
/// Aave counts rates in these.
const PERCENT: u128 = 10u128.pow(25);

#[allow(unreachable_pub, clippy::too_many_arguments, reason = "the macro writes it")]
mod abi {
    alloy_sol_types::sol! {
        struct Reserve {
            address deposits; address stableDebt; address variableDebt; uint8 decimals; address rates; address token;
            address treasury; address incentives; string a; string b; string c; string d; string e; string f; bytes params;
        }
        function setAddress(bytes32 id, address to);
        function addPoolAdmin(address admin);
        function initialize(address provider);
        function initReserves(Reserve[] reserves);
        function configureReserveAsCollateral(address token, uint256 loanToValue, uint256 threshold, uint256 bonus);
        function setReserveBorrowing(address token, bool isOn);
        function approve(address spender, uint256 amount);
        function supply(address token, uint256 amount, address to, uint16 referral);
        function borrow(address token, uint256 amount, uint256 mode, uint16 referral, address to);
    }
}

fn place(name: &str) -> Address {
    if name == "Pool" { LENDER } else { Address::from_word(keccak256(name)) }
}

/// A library's placeholder is the start of the hash of its full name.
fn library(placeholder: &str) -> String {
    let is_meant = |name: &String| {
        hex::encode(keccak256(format!("contracts/protocol/libraries/logic/{name}.sol:{name}")))
            .starts_with(placeholder)
    };
    LIBRARIES
        .map(|name| format!("{name}Logic"))
        .into_iter()
        .find(is_meant)
        .map(|name| hex::encode(place(&name)))
        .unwrap_or_default()
}

impl Devnet {
    /// Opens the lender, with plenty lent and most of the USDC borrowed, so that it pays interest.
    pub fn open_lender(&self) -> Result<(), DevnetError> {
        let (packages, book, provider) =
            (Packages::install(|_| ())?, &self.venue().book, place("PoolAddressesProvider"));
        let make = |name: &str, arguments: Vec<u8>| {
            self.construct(
                OPERATOR,
                place(name),
                packages.code(&format!("{name}.json"), "\"bytecode\"", library)?,
                arguments,
            )
        };
        let register = |id: &str, to: Address| {
            self.operate(provider, abi::setAddressCall { id: B256::right_padding_from(id.as_bytes()), to })
        };
        LIBRARIES.into_iter().try_for_each(|name| make(&format!("{name}Logic"), Vec::new()))?;
        make("PoolAddressesProvider", ("Bardo".to_owned(), OPERATOR).abi_encode_params())?;
        register("ACL_ADMIN", OPERATOR)?;
        let feeds = (
            provider,
            vec![book.weth, book.usdc],
            vec![book.eth_feed, book.usdc_feed],
            Address::ZERO,
            Address::ZERO,
            U256::from(100_000_000),
        );
        for (id, name, arguments) in [
            ("ACL_MANAGER", "ACLManager", provider.abi_encode()),
            ("PRICE_ORACLE", "AaveOracle", feeds.abi_encode_params()),
            ("DATA_PROVIDER", "AaveProtocolDataProvider", provider.abi_encode()),
            ("POOL", "Pool", provider.abi_encode()),
            ("POOL_CONFIGURATOR", "PoolConfigurator", Vec::new()),
        ] {
            make(name, arguments).and_then(|()| register(id, place(name)))?;
        }
        ["Pool", "PoolConfigurator"]
            .into_iter()
            .try_for_each(|name| self.operate(place(name), abi::initializeCall { provider }))?;
        self.operate(place("ACLManager"), abi::addPoolAdminCall { admin: OPERATOR })?;
        ["AToken", "StableDebtToken", "VariableDebtToken"]
            .into_iter()
            .try_for_each(|name| make(name, LENDER.abi_encode()))?;
        let curve = [90, 0, 6, 60, 0, 0, 0, 0, 0].map(|percent| U256::from(percent * PERCENT));
        make("DefaultReserveInterestRateStrategy", (provider, curve).abi_encode())?;
        self.list(book.weth, 18, [8_000, 8_300])?;
        self.list(book.usdc, 6, [7_500, 7_800])?;
        let amount = U256::from(75_000_000_000_000u64);
        self.operate(
            LENDER,
            abi::borrowCall { token: book.usdc, amount, mode: U256::from(2), referral: 0, to: OPERATOR },
        )
    }

    /// `terms` are the most that can be borrowed against it, and its liquidation threshold, in basis points.
    fn list(&self, token: Address, decimals: u8, terms: [u32; 2]) -> Result<(), DevnetError> {
        let (configurator, [a, b, c, d, e, f]) =
            (place("PoolConfigurator"), [(); 6].map(|()| "Aave".to_owned()));
        let [deposits, stable, variable, rates] =
            ["AToken", "StableDebtToken", "VariableDebtToken", "DefaultReserveInterestRateStrategy"]
                .map(place);
        let (treasury, incentives, params) = (OPERATOR, Address::ZERO, Bytes::new());
        let reserve = abi::Reserve {
            deposits,
            stableDebt: stable,
            variableDebt: variable,
            decimals,
            rates,
            token,
            treasury,
            incentives,
            a,
            b,
            c,
            d,
            e,
            f,
            params,
        };
        self.operate(configurator, abi::initReservesCall { reserves: vec![reserve] })?;
        let [most, threshold] = terms.map(U256::from);
        self.operate(
            configurator,
            abi::configureReserveAsCollateralCall {
                token,
                loanToValue: most,
                threshold,
                bonus: U256::from(10_500),
            },
        )?;
        self.operate(configurator, abi::setReserveBorrowingCall { token, isOn: true })?;
        let amount = U256::from(10u128.pow(8 + u32::from(decimals)));
        self.operate(token, abi::approveCall { spender: LENDER, amount })?;
        self.operate(LENDER, abi::supplyCall { token, amount, to: OPERATOR, referral: 0 })
    }
}
