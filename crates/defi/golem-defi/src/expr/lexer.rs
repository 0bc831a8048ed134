//! Splits an expression into tokens.

use std::ops::Range;

use golem_core::{Span, Untrusted};

use super::{Mistake, Op};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Percent(f64),
    Duration(Span),
    Name(&'a str),
    Op(Op),
    Not,
    Open,
    Close,
    Comma,
    End,
}

/// Longer spellings come first. The typographic ones are what a word processor makes of the plain ones.
const SYMBOLS: [(&str, Token<'static>); 19] = [
    ("<=", Token::Op(Op::AtMost)),
    (">=", Token::Op(Op::AtLeast)),
    ("==", Token::Op(Op::Equal)),
    ("!=", Token::Op(Op::Unequal)),
    ("≤", Token::Op(Op::AtMost)),
    ("≥", Token::Op(Op::AtLeast)),
    ("≠", Token::Op(Op::Unequal)),
    ("<", Token::Op(Op::Less)),
    (">", Token::Op(Op::Greater)),
    ("+", Token::Op(Op::Add)),
    ("-", Token::Op(Op::Subtract)),
    ("−", Token::Op(Op::Subtract)),
    ("–", Token::Op(Op::Subtract)),
    ("*", Token::Op(Op::Multiply)),
    ("×", Token::Op(Op::Multiply)),
    ("/", Token::Op(Op::Divide)),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

/// The tokens and where each stands, ending in [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, Mistake> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let at = text.len() - rest.len();
        let (token, length) = if first.is_ascii_digit() || first == '.' {
            number(rest, at)?
        } else if first.is_alphabetic() || first == '_' {
            word(&rest[..run(rest, |next| next.is_alphanumeric() || next == '_' || next == '.')])
        } else {
            let symbol = SYMBOLS.iter().find(|(symbol, _)| rest.starts_with(symbol));
            symbol.map(|&(symbol, token)| (token, symbol.len())).ok_or_else(|| stray(first, at))?
        };
        tokens.push((token, at..at + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.trim_end().len()..text.trim_end().len()));
    Ok(tokens)
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|next| !belongs(next)).unwrap_or(text.len())
}

fn word(word: &str) -> (Token<'_>, usize) {
    let token = match word.to_ascii_lowercase().as_str() {
        "and" => Token::Op(Op::And),
        "or" => Token::Op(Op::Or),
        "not" => Token::Not,
        _ => Token::Name(word),
    };
    (token, word.len())
}

fn number(rest: &str, at: usize) -> Result<(Token<'static>, usize), Mistake> {
    let part = |text| run(text, |next| next.is_ascii_alphanumeric() || next == '.' || next == '_');
    let mut length = part(rest);
    if rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['-', '+']) {
        length += 1 + part(&rest[length + 1..]);
    }
    let (written, after) = rest.split_at(length);
    let digits = written.replace('_', "");
    let mistake =
        |message| Mistake::new(at..at + length, format!("`{}` {message}", Untrusted::excerpt(written)));
    match (digits.parse::<f64>(), after.trim_start().strip_prefix('%')) {
        (Ok(value), _) if !value.is_finite() => Err(mistake("is too large".into())),
        (Ok(value), Some(after)) => Ok((Token::Percent(value / 100.0), rest.len() - after.len())),
        (Ok(value), None) => Ok((Token::Number(value), length)),
        (Err(_), _) if !digits.ends_with(char::is_alphabetic) => Err(mistake("is not a number".into())),
        (Err(_), _) => digits
            .parse()
            .map(|span| (Token::Duration(span), length))
            .map_err(|error| mistake(error.to_string())),
    }
}

fn stray(character: char, at: usize) -> Mistake {
    let shown = Untrusted::from(character.to_string());
    let mistake = Mistake::new(at..at + character.len_utf8(), format!("`{shown}` has no meaning here"));
    match character {
        '&' => mistake.help("write `and`"),
        '|' => mistake.help("write `or`"),
        '!' => mistake.help("write `not`"),
        '=' => mistake.help("compare with `==`, `>=` or `<=`"),
        '$' => mistake.help("write the bare number; amounts are in the quote token"),
        '%' => mistake.help("`%` goes straight after a number, as in `5%`"),
        _ => mistake,
    }
}
