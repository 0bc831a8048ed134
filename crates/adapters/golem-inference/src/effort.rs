//! How hard a model is asked to think.

use std::str::FromStr;

/// The effort of a model's reasoning, by OpenAI's names for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// No thinking, where a model allows that.
    None,
    /// Hardly any.
    Minimal,
    /// A little.
    Low,
    /// Most models' own default.
    Medium,
    /// Much.
    High,
    /// More.
    ExtraHigh,
    /// All that it can.
    Max,
}

impl Effort {
    const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::ExtraHigh, Self::Max];

    /// What a setting and a request call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::ExtraHigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl FromStr for Effort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|effort| effort.name().eq_ignore_ascii_case(text.trim()));
        known.ok_or_else(|| format!("must be one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
