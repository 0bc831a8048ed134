//! Puts every contract at its address, and stocks the market.

use alloy_primitives::aliases::{I24, U24};
use alloy_primitives::{Address, B256, Bytes, U256, hex};
use alloy_sol_types::{SolCall, SolValue};
use golem_core::Price;
use golem_custody::account_factory;
use golem_evm::AddressBook;
use serde_json::json;

use crate::abi;
use crate::addresses::{
    ENTRY_POINT, MAKER, OPERATOR, SEQUENCER_FEED, SIGNATURE_CHECKER, USDC_ADMIN, USDC_CODE,
};
use crate::packages::Packages;
use crate::{Devnet, DevnetError};

/// What each account starts with, in millionths of a USDC.
const STARTING_USDC: u128 = 100_000_000_000;
const MINTED_SUPPLY: u128 = 10u128.pow(36);
/// Deep enough that 10,000 USDC moves the price by about a basis point.
pub(crate) const LIQUIDITY: u128 = 2_000_000_000_000_000_000;
pub(crate) const WIDEST_TICK: i32 = 887_270;

macro_rules! own {
    ($name:literal) => {
        hex::decode(include_str!(concat!("../../../../contracts/artifacts/", $name, ".hex")).trim())
            .expect("an artifact is hexadecimal")
    };
}

pub(crate) use own;

impl Devnet {
    fn set_code(&self, address: Address, code: impl Into<Bytes>) -> Result<(), DevnetError> {
        Ok(self.rpc().request("anvil_setCode", json!([address, code.into()]))?)
    }

    /// Runs a constructor as the code at `address`, so that its storage and immutables are those of a real
    /// deployment there, and leaves what it returns.
    pub(crate) fn construct(
        &self,
        from: Address,
        address: Address,
        code: Vec<u8>,
        arguments: Vec<u8>,
    ) -> Result<(), DevnetError> {
        self.set_code(address, [code, arguments].concat())?;
        let runtime: Bytes =
            self.rpc().request("eth_call", json!([{ "from": from, "to": address }, "latest"]))?;
        self.send(from, address, 0, &[])?;
        self.set_code(address, runtime)
    }

    pub(crate) fn operate(&self, to: Address, call: impl SolCall) -> Result<(), DevnetError> {
        self.send(OPERATOR, to, 0, &call.abi_encode())
    }

    pub(crate) fn deploy(&self, packages: &Packages, price: Price) -> Result<(), DevnetError> {
        let book = &self.venue().book;
        for account in [OPERATOR, USDC_ADMIN] {
            self.rpc().request::<()>("anvil_impersonateAccount", json!([account]))?;
            self.rpc().request::<()>("anvil_setBalance", json!([account, U256::from(u128::MAX)]))?;
        }
        let library = hex::encode(SIGNATURE_CHECKER);
        let artifact =
            |name: &str| packages.code(&format!("{name}.json"), "\"bytecode\"", |_| library.clone());
        let metamask = |name: &str| packages.code(&format!("{name}.mjs"), "bytecode =", |_| String::new());
        let contracts = [
            (SIGNATURE_CHECKER, artifact("SignatureChecker")?, vec![]),
            (USDC_CODE, artifact("FiatTokenV2_2")?, vec![]),
            (book.weth, artifact("WETH9")?, vec![]),
            (book.factory, artifact("UniswapV3Factory")?, vec![]),
            (
                book.router,
                artifact("SwapRouter02")?,
                (Address::ZERO, book.factory, Address::ZERO, book.weth).abi_encode(),
            ),
            (
                book.multicall,
                packages.code("contracts.ts", "multicall3Bytecode =", |_| String::new())?,
                vec![],
            ),
            (book.delegation_manager, metamask("DelegationManager")?, OPERATOR.abi_encode()),
            (
                book.smart_account,
                metamask("EIP7702StatelessDeleGator")?,
                (book.delegation_manager, ENTRY_POINT).abi_encode(),
            ),
            (AddressBook::PERIOD_ENFORCER, metamask("ERC20PeriodTransferEnforcer")?, vec![]),
            (AddressBook::AMOUNT_ENFORCER, metamask("ERC20TransferAmountEnforcer")?, vec![]),
            (AddressBook::TIME_ENFORCER, metamask("TimestampEnforcer")?, vec![]),
            (AddressBook::VALUE_ENFORCER, metamask("ValueLteEnforcer")?, vec![]),
            (book.identity_registry, own!("IdentityRegistry"), vec![]),
            (book.reputation_registry, own!("ReputationRegistry"), book.identity_registry.abi_encode()),
            (book.gas_oracle, own!("L1Fee"), vec![]),
            (MAKER, own!("MarketMaker"), vec![]),
        ];
        let feeds = [book.eth_feed, book.usdc_feed, SEQUENCER_FEED].map(|feed| (feed, own!("Feed"), vec![]));
        for (address, code, arguments) in contracts.into_iter().chain(feeds) {
            self.construct(OPERATOR, address, code, arguments)?;
        }
        self.construct(USDC_ADMIN, book.usdc, artifact("FiatTokenProxy")?, USDC_CODE.abi_encode())?;
        self.set_code(
            book.permit2,
            packages.code("DeployPermit2.sol", "bytes memory bytecode =", |_| String::new())?,
        )?;
        self.deploy_safe_contracts(packages)?;
        let factory = account_factory(book).deployment(self.rpc(), &self.rpc().head()?)?;
        if let Some(call) = factory.and_then(|tx| tx.call) {
            self.send(OPERATOR, call.to(), 0, call.data())?;
        }
        // Up since 1970, so that there is no grace period to wait out.
        self.rpc()
            .request::<bool>("anvil_setStorageAt", json!([SEQUENCER_FEED, "0x1", B256::with_last_byte(1)]))?;
        self.set_feed(book.usdc_feed, 100_000_000)?;
        self.issue_tokens()?;
        self.open_pool(price)
    }

    /// Sets up a proxy of Circle's code, and gives the operator and the market maker plenty.
    pub(crate) fn issue(&self, usdc: Address, symbol: &str, decimals: u8) -> Result<(), DevnetError> {
        use abi::Usdc;
        let (me, name) = (OPERATOR, || symbol.to_owned());
        self.operate(
            usdc,
            Usdc::initializeCall {
                name: name(),
                symbol: name(),
                currency: "USD".into(),
                decimals,
                minter: me,
                pauser: me,
                blacklister: me,
                owner: me,
            },
        )?;
        self.operate(usdc, Usdc::initializeV2Call { name: name() })?;
        self.operate(usdc, Usdc::initializeV2_1Call { lostAndFound: me })?;
        self.operate(usdc, Usdc::initializeV2_2Call { blacklisted: Vec::new(), symbol: name() })?;
        self.operate(usdc, Usdc::configureMinterCall { minter: me, allowance: U256::MAX })?;
        [MAKER, me]
            .into_iter()
            .try_for_each(|to| self.operate(usdc, Usdc::mintCall { to, amount: U256::from(MINTED_SUPPLY) }))
    }

    fn issue_tokens(&self) -> Result<(), DevnetError> {
        let book = &self.venue().book;
        self.issue(book.usdc, "USDC", 6)?;
        for account in self.accounts() {
            self.operate(
                book.usdc,
                abi::transferCall { to: account.address, amount: U256::from(STARTING_USDC) },
            )?;
        }
        self.send(OPERATOR, book.weth, 2 * MINTED_SUPPLY, &abi::depositCall {}.abi_encode())?;
        self.operate(book.weth, abi::transferCall { to: MAKER, amount: U256::from(MINTED_SUPPLY) })
    }

    /// One position over every price, and narrower ones about the first, so that swaps cross ticks.
    fn open_pool(&self, price: Price) -> Result<(), DevnetError> {
        let (venue, pool, sqrt_price) = (self.venue(), self.venue().pool(), self.sqrt_price(price));
        self.operate(
            venue.book.factory,
            abi::createPoolCall { one: venue.book.usdc, other: venue.book.weth, fee: U24::from(venue.fee) },
        )?;
        self.operate(pool, abi::initializeCall { sqrtPrice: sqrt_price })?;
        let middle = ((f64::from(sqrt_price) / 2f64.powi(96)).log(1.0001) / 5.0) as i32 * 10;
        let narrow = [20, 60, 250, 1_000, 4_000].map(|reach| (middle - reach, middle + reach, LIQUIDITY / 4));
        for (lower, upper, liquidity) in narrow.into_iter().chain([(-WIDEST_TICK, WIDEST_TICK, LIQUIDITY)]) {
            let [lower, upper] = [lower, upper].map(I24::unchecked_from);
            self.operate(MAKER, abi::provideCall { pool, lower, upper, liquidity })?;
        }
        self.move_to(price)
    }
}
