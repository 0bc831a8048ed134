//! How a world presents itself to a Golem. The engine knows nothing else about it.

use serde::{Deserialize, Serialize};

use crate::{Feature, Situation, Span, Timestamp, Untrusted};

/// One thing that can be measured: a market, a sensor.
#[derive(Clone, Debug)]
pub struct Item {
    /// What people call it.
    pub name: Untrusted,
    /// Whether it always has the Golem's full attention, as what the Golem acts on must.
    pub pinned: bool,
}

/// One kind of prediction: an item's reading, some time ahead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Category {
    /// The name under which it is scored.
    pub name: Untrusted,
    /// Its position in [`PredictionDomain::items`].
    pub item: usize,
    /// How far ahead it looks.
    pub horizon: Span,
    /// How late a reading may come and still grade it. With none by then, it is void.
    pub grace: Span,
}

/// A domain's raw guess. The oracle corrects its bias and turns it into a calibrated interval, so the
/// scale need only rise and fall with the error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The expected reading.
    pub center: f64,
    /// The expected size of the error, about one standard deviation. Above zero.
    pub scale: f64,
}

/// A world that a Golem can predict, and that grades those predictions.
///
/// Items and regimes never change, and categories are only ever added. Every method is a pure function of the
/// observations so far.
pub trait PredictionDomain {
    /// What a host reports each time it looks.
    type Observation;

    /// The things that can be measured.
    fn items(&self) -> Vec<Item>;

    /// The predictions to make. The first, which must be of a pinned item, measures the Golem's fitness.
    fn categories(&self) -> Vec<Category>;

    /// Names for the states that the world can be in. The Golem keeps its record under each.
    fn regimes(&self) -> &'static [&'static str];

    /// Takes in an observation. Times only increase.
    fn observe(&mut self, now: Timestamp, observation: &Self::Observation);

    /// An item's reading in the latest observation, on the scale that predictions are graded on, or
    /// `None` if that observation did not cover it.
    fn reading(&self, item: usize) -> Option<f64>;

    /// The guess for a category. It is asked for only when the item has a reading.
    fn draft(&self, category: usize) -> Draft;

    /// The position in [`Self::regimes`] of the present state.
    fn regime(&self) -> usize;

    /// What each part of a [`Situation`] means. Stored memories name them by position, so they are only ever added.
    fn features(&self) -> &'static [Feature] {
        &[]
    }

    /// What the world is like now. With no features, a Golem learns only what holds on the whole.
    fn situation(&self) -> Situation {
        Situation::default()
    }
}
