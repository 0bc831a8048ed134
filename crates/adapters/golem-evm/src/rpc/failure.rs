//! What a node's errors mean.

use alloy_primitives::Bytes;
use serde_json::Value;

/// The codes with which endpoints say, inside an HTTP 200, that they are rate limiting.
const RATE_LIMIT_CODES: [i64; 6] = [429, -32_005, -32_007, -32_011, -32_012, -32_016];
const RATE_LIMIT_WORDS: [&str; 3] = ["rate limit", "request limit", "too many requests"];
/// Some use those codes too for a request that is too large, which no wait would mend.
const SIZE_WORDS: [&str; 3] = ["range", "results", "batch"];
const LAG_WORDS: [&str; 6] = [
    "header not found",
    "header for hash",
    "block not found",
    "unknown block",
    "beyond current head",
    "beyond the latest",
];
const PASSING_WORDS: [&str; 4] = ["timeout", "timed out", "try again", "temporar"];
const EVM_WORDS: [&str; 5] = ["revert", "out of gas", "evm error", "invalid opcode", "invalid jump"];

/// Why one endpoint gave no result.
#[derive(Clone, Debug)]
pub(super) enum EndpointError {
    /// It is rate limiting.
    Busy,
    /// The request or its answer was lost or spoilt on the way.
    Spoilt(String),
    /// It lacks a block, as when one server behind a load balancer is behind the others.
    Lagging(String),
    /// It cannot be used now, and asking again would not help.
    Unfit(String),
    /// It said no, in these words.
    Refused(String),
    /// A contract failed, and returned this.
    Reverted { words: String, output: Bytes },
}

pub(super) fn has_any(message: &str, signs: &[&str]) -> bool {
    let message = message.to_lowercase();
    signs.iter().any(|sign| message.contains(sign))
}

/// Whether an error came from running a contract. Its text is then the contract's own, and must not be read as the
/// node's.
pub(crate) fn is_evm_failure(message: &str) -> bool {
    has_any(message, &EVM_WORDS)
}

impl EndpointError {
    /// Reads JSON-RPC's error object.
    pub(super) fn read(error: &Value) -> Self {
        let words =
            error["message"].as_str().or(error.as_str()).unwrap_or("an error with no message").to_owned();
        let has_limit_code = error["code"].as_i64().is_some_and(|code| RATE_LIMIT_CODES.contains(&code));
        if is_evm_failure(&words) {
            let output = serde_json::from_value(error["data"].clone()).unwrap_or_default();
            Self::Reverted { words, output }
        } else if has_any(&words, &RATE_LIMIT_WORDS) || (has_limit_code && !has_any(&words, &SIZE_WORDS)) {
            Self::Busy
        } else if has_any(&words, &LAG_WORDS) {
            Self::Lagging(words)
        } else if has_any(&words, &PASSING_WORDS) && !has_any(&words, &SIZE_WORDS) {
            Self::Spoilt(words)
        } else {
            Self::Refused(words)
        }
    }

    /// Whether the endpoint itself answered, about the request.
    pub(super) fn is_answer(&self) -> bool {
        match self {
            Self::Lagging(_) | Self::Refused(_) | Self::Reverted { .. } => true,
            Self::Busy | Self::Spoilt(_) | Self::Unfit(_) => false,
        }
    }

    /// How many times to ask an endpoint that keeps failing in this way.
    pub(super) fn most_tries(&self) -> usize {
        match self {
            Self::Busy => 12,
            Self::Spoilt(_) | Self::Lagging(_) => 6,
            Self::Unfit(_) | Self::Refused(_) | Self::Reverted { .. } => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_may_pass_is_asked_again() {
        for (code, message, tries) in [
            (-32_007, "request limit reached", 12),
            (-32_011, "no backends available for method", 12),
            (-32_005, "project ID request rate exceeded", 12),
            (-32_012, "slow down", 12),
            (-32_005, "query returned more than 10000 results", 1),
            (-32_000, "header not found", 6),
            (-32_603, "upstream timeout", 6),
            (4_444, "pruned history unavailable", 1),
            (3, "execution reverted: rate limit", 1),
        ] {
            let error = EndpointError::read(&json!({ "code": code, "message": message }));
            assert_eq!(error.most_tries(), tries, "{message}");
        }
    }
}
