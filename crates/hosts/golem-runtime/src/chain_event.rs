//! What the journal holds of a Golem's life on chain. These types are a stored format.

use golem_core::{Amount, Price, Share, Timestamp, Token, Untrusted};
use golem_custody::{Claim, GrantKind, Holdings};
use golem_evm::{Address, AddressBook, B256, ChainError, Fees, Rpc, SignedTx};
use golem_portfolio::{Asset, Execution, GasPayment, LiquidityPosition, Loan, Move, OrderId, Receipt, Side};
use serde::{Deserialize, Serialize};

/// Orders count from 1. This stands for one that the journal never held.
pub(crate) const NO_ORDER: OrderId = OrderId(0);

/// Where a Golem was born. It cannot move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) chain_id: u64,
    /// The hash of block 0, since a local chain has the id of a real one. It is zero if the node had pruned that block.
    pub(crate) genesis: B256,
    pub(crate) block: u64,
    /// Tells apart two journals that begin alike.
    pub(crate) nanos: u32,
    /// `None` on paper.
    pub(crate) parties: Option<Parties>,
    /// The ERC-8004 id of the Golem, of another line, that the first of this one inherited from.
    pub(crate) parent: Option<u64>,
}

impl Origin {
    /// Whether two Golems were born on one chain, as far as can be told.
    pub(crate) fn is_same_chain(&self, chain_id: u64, genesis: B256) -> bool {
        chain_id == self.chain_id && (genesis == self.genesis || genesis.is_zero() || self.genesis.is_zero())
    }

    pub(crate) fn check(&self, rpc: &Rpc) -> Result<(), ChainError> {
        if self.is_same_chain(rpc.chain_id()?, rpc.genesis()?.unwrap_or_default()) {
            return Ok(());
        }
        Err(ChainError::Input(format!(
            "this is not the {} that the Golem was born on. Each `bardo dev up` starts a new chain; use a new folder",
            AddressBook::name(self.chain_id)
        )))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Parties {
    pub(crate) owner: Address,
    pub(crate) key: Address,
    pub(crate) grant_kind: GrantKind,
    /// The owner's trading account, if the tokens are in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) account: Option<Address>,
    /// The contract that its audit log is anchored in.
    pub(crate) anchors: Address,
}

/// Why a transaction is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TxPurpose {
    Swap {
        order: OrderId,
        sender: Untrusted,
        side: Side,
        asset: Token,
        /// The price that its slippage is measured against.
        mid: Price,
        /// The share that its pools take.
        fee: Share,
        /// Whether it uses up a purchase that was announced to the Warden.
        was_announced: bool,
    },
    Move {
        order: OrderId,
        sender: Untrusted,
        wanted: Box<Move>,
        was_announced: bool,
    },
    Approve,
    Unapprove,
    Announce,
    Refuel,
    Fund,
    Sweep,
    /// With the generation to register.
    Register(u32),
    /// With the fingerprint of the new description.
    Describe(B256),
    Bequeath,
    /// With how many Golems had died by then.
    Anchor(usize),
    /// To use up the nonce of a transaction that is no longer wanted.
    Cancel,
    /// It was found on the chain, and only its gas matters.
    Unrecorded,
}

impl TxPurpose {
    /// The order that it would fill, and the name of whoever sent that.
    pub(crate) fn order(&self) -> Option<(OrderId, &Untrusted)> {
        match self {
            Self::Swap { order, sender, .. } | Self::Move { order, sender, .. } => Some((*order, sender)),
            _ => None,
        }
    }

    /// Whether it can change what the Golem holds, apart from its gas.
    pub(crate) fn moves_tokens(&self) -> bool {
        matches!(self, Self::Swap { .. } | Self::Move { .. } | Self::Fund | Self::Sweep)
    }

    pub(crate) fn is_for(&self, id: OrderId) -> bool {
        self.order().is_some_and(|(order, _)| order == id)
    }

    pub(crate) fn words(&self) -> &'static str {
        match self {
            Self::Swap { .. } => "swap",
            Self::Move { .. } => "change a position",
            Self::Approve => "approve the router",
            Self::Unapprove => "end an approval",
            Self::Announce => "announce a purchase",
            Self::Refuel => "draw gas",
            Self::Fund => "draw the float",
            Self::Sweep => "return the float",
            Self::Register(_) => "register an identity",
            Self::Describe(_) => "update the identity",
            Self::Bequeath => "give the identity to the owner",
            Self::Anchor(_) => "anchor the audit log",
            Self::Cancel => "cancel a transaction",
            Self::Unrecorded => "unrecorded chore",
        }
    }
}

/// A transaction that has been signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) purpose: TxPurpose,
    pub(crate) signed: SignedTx,
    pub(crate) fees: Fees,
    /// The head when it was signed.
    pub(crate) block: u64,
    pub(crate) time: Timestamp,
    /// A swap reverts after this.
    pub(crate) deadline: Timestamp,
}

/// A transaction's receipt, as far as the books need it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MinedTx {
    pub(crate) gas: GasPayment,
    pub(crate) time: Timestamp,
    pub(crate) succeeded: bool,
    /// What it did, if it filled an order.
    pub(crate) receipt: Option<Receipt>,
    /// The ERC-8004 id that it registered.
    pub(crate) agent: Option<u64>,
}

/// What became of the first pending nonce, as of a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NonceOutcome {
    pub(crate) block: u64,
    pub(crate) block_hash: B256,
    /// `None` if the nonce went to a transaction that was not the Golem's, or to one that `is_unreadable`.
    pub(crate) mined: Option<MinedTx>,
    /// Whether it went to a transaction of the Golem's, and no endpoint would say what that did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unreadable: bool,
}

/// A transaction of the key's that the chain has, and that the journal never signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FoundTx {
    pub(crate) nonce: u64,
    pub(crate) block: u64,
    pub(crate) purpose: TxPurpose,
    /// Whether a Golem signed it.
    pub(crate) is_tagged: bool,
}

/// Tokens that came to the Golem or left it by other hands.
#[derive(Serialize, Deserialize)]
pub(crate) struct OutsideTransfer {
    pub(crate) time: Timestamp,
    pub(crate) amount: Amount,
    pub(crate) hash: Option<B256>,
    /// Whether they are the ones that last left.
    pub(crate) is_return: bool,
}

/// How the chain stood against the books when they last agreed. The Golem's own trades change none of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// All that happened up to this block is booked.
    pub(crate) block: u64,
    /// Empty while it is adopting.
    pub(crate) tokens: Vec<TokenStanding>,
    /// Whether the figures are those of this version's PolicyCage.
    pub(crate) is_current_cage: bool,
    /// Whether it is a newborn that has yet to take over what its key came by after that block.
    pub(crate) is_adopting: bool,
}

impl Baseline {
    pub(crate) fn of(&self, token: Token) -> Option<&TokenStanding> {
        self.tokens.iter().find(|standing| standing.outside.token() == token)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TokenStanding {
    pub(crate) claim: Claim,
    /// See [`Holdings::outside`].
    pub(crate) outside: Amount,
}

impl TokenStanding {
    /// How a token stands when the books hold `own` of it. `claim` is the one so far.
    pub(crate) fn new(holdings: &Holdings, own: Amount, mut claim: Claim) -> Self {
        claim.surplus = holdings.share_in(own.token()).unwrap_or(own) - own;
        Self { claim, outside: holdings.outside(own.token()) }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a journal's input holds it in a box")]
pub(crate) enum ChainEvent {
    /// The contract behind each of its symbols.
    Assets(Vec<Asset>),
    /// With the nonce.
    Signed(u64, Attempt),
    Resolved(NonceOutcome),
    /// The last so many outcomes are no longer in the chain.
    Reorged(usize),
    /// Earlier versions wrote this, where later ones write [`Self::Transferred`].
    Transfer(Amount, Option<B256>),
    Transferred(OutsideTransfer),
    /// The outcome names the block that it was found at, so that any reorg since has it looked for again.
    Found(FoundTx, NonceOutcome),
    /// A trade that the owner made, or one of the key's that only the balances show. With its sender.
    Executed(Untrusted, Box<Execution>),
    /// The rule of this name last had an order filled then, before the Golem was born.
    LastOrder(Untrusted, Timestamp),
    /// A token's price at the time of what is booked next.
    Marked(Timestamp, Token, Price),
    /// The books agree with the chain.
    Reconciled {
        baseline: Baseline,
        /// The transactions that were read for that.
        read: Vec<B256>,
        /// The key's nonces below this are accounted for.
        nonce: Option<u64>,
    },
    /// They still did at this block.
    Checked(u64),
    /// The owner's wallet has this much less of the Golem's cash than before, if it is below zero, or has it again.
    Shortfall(Amount),
    /// The owner has taken this much of the cash that was short out of the Golem's share.
    ShortfallEnded(Amount),
    /// By so much a vault, or what a used key has left, differed from the strategy's capital at birth. Nothing moved.
    OpeningBalance(Amount),
    /// The key's nonce has reached this without the Golem.
    ForeignNonce(u64),
    BaseFees(Vec<u128>),
    /// The grant lasts until this.
    Granted(Timestamp),
    /// The announced purchase is no longer expected.
    Unannounced,
    /// What its Annex holds, and the price then.
    Annex(Option<LiquidityPosition>, Loan, Price),
}
