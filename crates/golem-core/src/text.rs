//! Text from outside the program: decoding it, keeping it inert, and guessing what a typo meant.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use serde::{Deserialize, Serialize, Serializer};

/// Text that someone else wrote. It prints on one line with no control characters, so that it cannot drive
/// a terminal, and has a method for each other place where it must stay text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub struct Untrusted(Arc<str>);

impl Untrusted {
    /// Marks the text as untrusted.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The start of the text, short enough to quote in a message.
    pub fn excerpt(text: &str) -> Self {
        Self::cut(text, 60)
    }

    /// The text, or its first so many characters and an ellipsis.
    pub fn cut(text: &str, most: usize) -> Self {
        match text.char_indices().nth(most) {
            Some((end, _)) => Self::new(&format!("{}…", &text[..end])),
            None => Self::new(text),
        }
    }

    /// Whether this is exactly the given text.
    pub fn is(&self, text: &str) -> bool {
        *self.0 == *text
    }

    /// The text as a CSV cell that a spreadsheet will not run as a formula.
    pub fn cell(&self) -> String {
        let text = self.to_string();
        if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
    }

    /// The text with nothing that Markdown would render.
    pub fn markdown(&self) -> String {
        let mut escaped = String::new();
        let text: Vec<char> = self.to_string().chars().collect();
        for (at, &character) in text.iter().enumerate() {
            let in_word = || {
                at > 0
                    && text[at - 1].is_alphanumeric()
                    && text.get(at + 1).is_some_and(|next| next.is_alphanumeric())
            };
            match character {
                '_' if in_word() => escaped.push('_'),
                '<' => escaped.push_str("&lt;"),
                '>' => escaped.push_str("&gt;"),
                '&' => escaped.push_str("&amp;"),
                '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => {
                    escaped.extend(['\\', character])
                }
                _ => escaped.push(character),
            }
        }
        escaped
    }
}

impl From<String> for Untrusted {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\t' | '\n' | '\r' => f.write_char(' '),
            // The ranges reverse the direction of the text that follows.
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                f.write_char(char::REPLACEMENT_CHARACTER)
            }
            _ => f.write_char(character),
        })
    }
}

impl Serialize for Untrusted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

/// Reads a file in the encoding that its byte-order mark names, or else that a browser would take it for.
/// Every line of the result ends in `\n` or `\r\n`.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match std::str::from_utf8(bytes) {
        Ok(_) => encoding_rs::UTF_8,
        Err(error) => {
            // The detector is slow, so it sees only the part where the text stops being UTF-8.
            let around =
                error.valid_up_to().saturating_sub(1 << 10)..bytes.len().min(error.valid_up_to() + (1 << 16));
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes[around.clone()], around.end == bytes.len());
            detector.guess(None, Utf8Detection::Deny)
        }
    };
    // A byte-order mark overrides the guess.
    let (text, ..) = encoding.decode(bytes);
    if memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| !text[at + 1..].starts_with('\n')) {
        return text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    text
}

/// The known word that `typed` is most likely a slip for, if any is close.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let likeness = |word: &str| {
        let word = word.to_lowercase();
        let part = typed.len().min(word.len()) >= 3 && (word.contains(&typed) || typed.contains(&word));
        strsim::normalized_damerau_levenshtein(&typed, &word) + if part { 0.3 } else { 0.0 }
    };
    let best = known.into_iter().map(|word| (likeness(word), word)).min_by(|a, b| b.0.total_cmp(&a.0));
    best.filter(|&(likeness, _)| likeness >= 0.5).map(|(_, word)| word)
}
