//! The few bytes that a Golem puts after its calldata, so that it knows its transactions again without its journal.
//! Contracts ignore them.

use alloy_primitives::{Address, keccak256};
use golem_evm::Call;

/// Ends every tag, and stands for its layout.
const MARK: [u8; 4] = *b"gol1";
const LENGTH: usize = 1 + 4 + 4 + 8 + 2 + MARK.len();

/// What a transaction was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TxKind {
    /// A swap or a move.
    Order {
        /// [`TxKind::sender_id`] of the rule that sent it.
        sender: u32,
        /// What a swap's pools take, in millionths.
        fee: u32,
    },
    /// Registering this generation's identity.
    Register(u32),
    /// Giving an identity to the owner.
    Bequeath,
    /// Any other chore.
    Other,
}

impl TxKind {
    /// Stands for a rule's name, without publishing it.
    pub fn sender_id(key: Address, name: &str) -> u32 {
        let hash = keccak256([key.as_slice(), name.as_bytes()].concat());
        u32::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"))
    }
}

/// What a Golem says of one of its transactions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TxTag {
    /// What it is for.
    pub kind: TxKind,
    /// The head when it was signed.
    pub block: u64,
    /// Differs between processes, so that two copies of a Golem never sign the very same bytes.
    pub writer: u16,
}

impl TxTag {
    /// The same call with this tag. A payment of ether stays as it is.
    pub fn attach(self, call: Call) -> Call {
        let (kind, first, second): (u8, u32, u32) = match self.kind {
            TxKind::Other => (0, 0, 0),
            TxKind::Order { sender, fee } => (1, sender, fee),
            TxKind::Register(generation) => (2, generation, 0),
            TxKind::Bequeath => (3, 0, 0),
        };
        let parts: [&[u8]; 7] = [
            call.data(),
            &[kind],
            &first.to_be_bytes(),
            &second.to_be_bytes(),
            &self.block.to_be_bytes(),
            &self.writer.to_be_bytes(),
            &MARK,
        ];
        if call.value() > 0 { call } else { Call::encoded(call.to(), parts.concat().into()) }
    }

    pub(super) fn read(calldata: &[u8]) -> Option<Self> {
        let (&kind, rest) = calldata.last_chunk::<LENGTH>()?.strip_suffix(&MARK)?.split_first()?;
        let (first, rest) = rest.split_first_chunk()?;
        let (second, rest) = rest.split_first_chunk()?;
        let (block, writer) = rest.split_first_chunk()?;
        let kind = match kind {
            1 => TxKind::Order { sender: u32::from_be_bytes(*first), fee: u32::from_be_bytes(*second) },
            2 => TxKind::Register(u32::from_be_bytes(*first)),
            3 => TxKind::Bequeath,
            _ => TxKind::Other,
        };
        Some(Self {
            kind,
            block: u64::from_be_bytes(*block),
            writer: u16::from_be_bytes(*writer.first_chunk()?),
        })
    }
}
