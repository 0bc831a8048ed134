//! Reads one setting's text as the kind of value that it should be.

use std::ops::{Range, RangeInclusive};

use golem_core::{Amount, Share, Span, Token, Untrusted, text};

use super::Diagnostic;
use super::diagnostic::Place;
use super::document::Entry;
use crate::expr::Mistake;

impl Entry {
    pub(super) fn wrong(&self, complaint: impl std::fmt::Display) -> Diagnostic {
        self.place.says(format!("{} = `{}` {complaint}", self.key, Untrusted::excerpt(&self.text)))
    }

    /// The place of part of the text, or of all of it where escapes hide which part is which.
    pub(super) fn place_of(&self, part: Range<usize>) -> Place {
        match self.place.text().find(&self.text) {
            Some(offset) => {
                let start = self.place.at.start + offset;
                self.place.with(start + part.start..start + part.end)
            }
            None => self.place.clone(),
        }
    }

    /// Places a mistake in an expression that starts `offset` bytes into the text.
    pub(super) fn locate(&self, mistake: Mistake, offset: usize) -> Diagnostic {
        self.place_of(offset + mistake.at.start..offset + mistake.at.end)
            .says(mistake.message)
            .help(mistake.help)
    }

    pub(super) fn amount(&self, token: Token) -> Result<Amount, Diagnostic> {
        Amount::parse(&self.text.replace('_', ""), token).map_err(|error| {
            self.wrong(error).help(format!("write an amount of {token} as a plain number, like 1000 or 0.5"))
        })
    }

    pub(super) fn positive_amount(&self, token: Token) -> Result<Amount, Diagnostic> {
        Some(self.amount(token)?)
            .filter(|amount| amount.is_positive())
            .ok_or_else(|| self.wrong("must be above zero"))
    }

    pub(super) fn number(&self, range: RangeInclusive<f64>) -> Result<f64, Diagnostic> {
        let number = self.text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            self.wrong(format_args!("is not a number from {} to {}", range.start(), range.end()))
        })
    }

    pub(super) fn count(&self, least: u32) -> Result<u32, Diagnostic> {
        let whole = self.number(least.into()..=u32::MAX.into()).ok().filter(|number| number.fract() == 0.0);
        whole
            .map(|count| count as u32)
            .ok_or_else(|| self.wrong(format_args!("is not a whole number from {least} to {}", u32::MAX)))
    }

    pub(super) fn basis_points(&self) -> Result<Share, Diagnostic> {
        let points = self
            .number(0.0..=5_000.0)
            .map_err(|error| error.hint("a basis point is 0.01%, so 0.05% is 5"))?;
        Ok(Share::nearest(points / 10_000.0))
    }

    /// A share from 0 to 1, written as `"25%"` or `0.25`.
    pub(super) fn share(&self) -> Result<f64, Diagnostic> {
        let share = match self.text.strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
            None => self.text.parse(),
        };
        let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
        share
            .ok_or_else(|| self.wrong("is not a share from 0% to 100%").hint("write it like \"25%\" or 0.25"))
    }

    pub(super) fn positive_share(&self) -> Result<f64, Diagnostic> {
        Some(self.share()?).filter(|&share| share > 0.0).ok_or_else(|| self.wrong("must be above zero"))
    }

    pub(super) fn span(&self) -> Result<Span, Diagnostic> {
        self.text.parse().map_err(|error| self.wrong(error))
    }

    pub(super) fn flag(&self) -> Result<bool, Diagnostic> {
        self.choice(&[("true", true), ("false", false)])
    }

    /// One of a few words. Case, spaces and dashes do not matter.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let letters = |word: &str| word.to_lowercase().replace([' ', '-', '_'], "");
        let found = choices.iter().find(|(word, _)| letters(word) == letters(&self.text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
            let help = text::suggest(&self.text, words.iter().copied())
                .map(|word| format!("did you mean `{word}`?"));
            self.wrong(format_args!("is not one of {}", words.join(", "))).help(help)
        })
    }
}
