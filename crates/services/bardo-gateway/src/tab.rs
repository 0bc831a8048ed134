//! What each account has used, and owes.

use bardo_serve::{BearerClaims, Error, PaymentAcceptor};
use bardo_sql::params;
use golem_context::{Prices, Usage};
use golem_core::Span;

use crate::core::Core;
use crate::model::SoldModel;

/// A token's price has this many parts to a millionth of a dollar, so charges are kept in these, and none is rounded.
pub(crate) const PARTS: u64 = 1_000_000;
/// No provider's count is believed beyond this.
const MOST_TOKENS: u64 = 10_000_000;

/// An account has run up `billed` millionths of a dollar, and `parts` of another.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE accounts (name TEXT PRIMARY KEY, day BIGINT NOT NULL, allowed BIGINT NOT NULL, billed BIGINT NOT NULL, parts BIGINT NOT NULL);
    CREATE TABLE calls (
        account TEXT NOT NULL, time BIGINT NOT NULL, model TEXT NOT NULL, input BIGINT NOT NULL, output BIGINT NOT NULL,
        allowed BIGINT NOT NULL, parts BIGINT NOT NULL
    );
    CREATE INDEX calls_by_account ON calls (account, time);";

pub(crate) const FORGIVE: &str = "
WITH paid AS (SELECT name AS account, (SELECT COALESCE(SUM(amount), 0) FROM payments WHERE purpose = name AND state = 'settled') AS total FROM accounts)
UPDATE accounts SET billed = total FROM paid WHERE account = name AND billed > total";

/// In millionths of a dollar.
pub(crate) struct Tab {
    /// The tokens of today's allowance that are gone.
    pub(crate) allowed: u64,
    pub(crate) billed: u64,
    pub(crate) paid: u64,
}

impl Tab {
    pub(crate) fn owed(&self) -> u64 {
        self.billed.saturating_sub(self.paid)
    }
}

/// The tokens that an allowance covers, the prompt's first, and the parts that the rest cost.
fn split(usage: Usage, left: u64, prices: Prices) -> (u64, u64) {
    let [input, output] = [usage.input, usage.output].map(|tokens| tokens.min(MOST_TOKENS));
    let covered = (input + output).min(left);
    let (input, output) = (input.saturating_sub(covered), output - covered.saturating_sub(input));
    (covered, input.saturating_mul(prices.input).saturating_add(output.saturating_mul(prices.output)))
}

impl Core {
    fn day(&self) -> i64 {
        self.now().unix() / Span::DAY.seconds()
    }

    pub(crate) fn tab(&self, account: &str) -> Result<Tab, Error> {
        self.db.read(|sql| {
            let row = sql.row(
                "SELECT CASE WHEN day >= ?2 THEN allowed END, billed FROM accounts WHERE name = ?1",
                params![account, self.day()],
            )?;
            let [allowed, billed] =
                [0, 1].map(|column| row.as_ref().map_or(0, |row| row.int(column).unsigned_abs()));
            Ok(Tab { allowed, billed, paid: PaymentAcceptor::total(sql, account)? })
        })
    }

    /// Books a call, and returns the parts that it put on the tab.
    pub(crate) fn bill(&self, caller: &BearerClaims, model: &SoldModel, usage: Usage) -> Result<u64, Error> {
        let (account, day) = (&caller.sub, self.day());
        self.db.write(|sql| {
            sql.execute("INSERT INTO accounts VALUES (?1, ?2, 0, 0, 0) ON CONFLICT DO NOTHING", params![account, day])?;
            sql.execute("UPDATE accounts SET day = ?2, allowed = 0 WHERE name = ?1 AND day < ?2", params![account, day])?;
            let gone = sql.count("SELECT allowed FROM accounts WHERE name = ?1", params![account])?.unsigned_abs();
            let allowance = if model.is_allowed { self.settings.allowance(&caller.scope) } else { 0 };
            let (covered, parts) = split(usage, allowance.saturating_sub(gone), model.prices);
            sql.execute(
                "UPDATE accounts SET allowed = allowed + ?2, billed = billed + (parts + ?3) / ?4, parts = (parts + ?3) % ?4 WHERE name = ?1",
                params![account, covered, parts, PARTS],
            )?;
            let call = params![account, self.now().unix(), model.name, usage.input, usage.output, covered, parts];
            sql.execute("INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", call)?;
            Ok(parts)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_covers_the_prompt_first_and_the_rest_is_priced_exactly() {
        let (usage, prices) = (Usage { input: 100, output: 10 }, Prices { input: 3, output: 50 });
        assert_eq!(
            [0, 40, 104, 110, 999].map(|left| split(usage, left, prices)),
            [(0, 800), (40, 680), (104, 300), (110, 0), (110, 0)]
        );
    }
}
