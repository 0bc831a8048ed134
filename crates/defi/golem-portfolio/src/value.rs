//! What tokens are worth at a price, where a failure to convert must not stop the books.

use golem_core::{Amount, Price, Token};

/// What `tokens` are worth in `quote`, with their sign. What is too large for the books counts as the most there is.
pub fn signed_value(tokens: Amount, price: Price, quote: Token) -> Amount {
    let size = price.value(tokens.abs(), quote).map_or(Amount::MAX_UNITS, Amount::units);
    Amount::from_units(size * tokens.units().signum(), quote)
}

/// What base and quote tokens are worth together, in the quote token.
pub fn pair_value([base, quote]: [Amount; 2], price: Price) -> Amount {
    quote + signed_value(base, price, quote.token())
}
