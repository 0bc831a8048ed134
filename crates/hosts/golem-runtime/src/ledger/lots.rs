//! Lots of tokens, and which of them a sale draws on.

use std::str::FromStr;

use golem_core::{Amount, Timestamp};

/// Which lots a sale draws on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LotMethod {
    /// The oldest first.
    #[default]
    Fifo,
    /// The newest first.
    Lifo,
    /// The dearest first.
    Hifo,
    /// The oldest first, each at the mean cost of all that are held.
    Average,
}

impl FromStr for LotMethod {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "fifo" => Ok(Self::Fifo),
            "lifo" => Ok(Self::Lifo),
            "hifo" => Ok(Self::Hifo),
            "average" => Ok(Self::Average),
            _ => Err("it must be fifo, lifo, hifo or average"),
        }
    }
}

/// What is left of a purchase, and what that cost.
#[derive(Clone, Copy)]
pub(super) struct Lot {
    pub(super) acquired: Timestamp,
    pub(super) quantity: Amount,
    pub(super) cost: Amount,
}

/// Takes from `pool` the share that `part` is of `whole`. The last part takes all that is left, so that
/// rounding loses no unit.
pub(super) fn take_share(pool: &mut Amount, part: Amount, whole: Amount) -> Amount {
    let taken = pool.prorate(part, whole);
    *pool -= taken;
    taken
}

/// The lots of one token, oldest first.
#[derive(Default)]
pub(super) struct Lots(Vec<Lot>);

impl Lots {
    pub(super) fn add(&mut self, lot: Lot) {
        let place = self.0.partition_point(|earlier| earlier.acquired <= lot.acquired);
        self.0.insert(place, lot);
    }

    /// Takes out this many tokens, or all if there are fewer.
    pub(super) fn take(&mut self, mut wanted: Amount, method: LotMethod) -> Vec<Lot> {
        if method == LotMethod::Average {
            self.level_costs();
        }
        let mut taken = Vec::new();
        while let Some(place) = self.next(method).filter(|_| wanted.is_positive()) {
            let lot = &mut self.0[place];
            let quantity = wanted.min(lot.quantity);
            let cost = take_share(&mut lot.cost, quantity, lot.quantity);
            taken.push(Lot { acquired: lot.acquired, quantity, cost });
            lot.quantity -= quantity;
            wanted -= quantity;
            if !lot.quantity.is_positive() {
                self.0.remove(place);
            }
        }
        taken
    }

    fn next(&self, method: LotMethod) -> Option<usize> {
        let unit_cost = |place: usize| self.0[place].cost.to_f64() / self.0[place].quantity.to_f64();
        let mut places = 0..self.0.len();
        match method {
            LotMethod::Fifo | LotMethod::Average => places.next(),
            LotMethod::Lifo => places.next_back(),
            LotMethod::Hifo => places.min_by(|&a, &b| unit_cost(b).total_cmp(&unit_cost(a))),
        }
    }

    /// Gives every lot the mean cost of them all.
    fn level_costs(&mut self) {
        let totals = self.0.iter().map(|lot| (lot.quantity, lot.cost));
        let Some((mut quantity, mut cost)) = totals.reduce(|sum, lot| (sum.0 + lot.0, sum.1 + lot.1)) else {
            return;
        };
        for lot in &mut self.0 {
            lot.cost = take_share(&mut cost, lot.quantity, quantity);
            quantity -= lot.quantity;
        }
    }
}
