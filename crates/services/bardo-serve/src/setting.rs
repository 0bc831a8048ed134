//! Readers of a setting's text. Each complaint reads after the setting's key.

use golem_core::{Amount, Secret, Span, Untrusted, text};
use golem_evm::{Address, AddressBook};

use crate::Error;

/// Sets a key with `apply`, if it is among `keys` or is an address of the chain's book.
pub fn set(keys: &[&str], key: &str, apply: impl FnOnce() -> Result<(), String>) -> Result<(), Error> {
    let mut book = AddressBook::of(8_453).expect("Base has a book");
    let own = keys.iter().flat_map(|keys| keys.split_whitespace()).map(String::from);
    let known = Vec::from_iter(own.chain(book.entries().map(|(name, _)| format!("addresses.{name}"))));
    if !known.iter().any(|known| known == key) {
        let help = text::suggest(key, known.iter().map(String::as_str))
            .map_or(String::new(), |key| format!("; did you mean `{key}`?"));
        return Err(Error::Input(format!("unknown key `{}`{help}", Untrusted::excerpt(key))));
    }
    apply().map_err(|complaint| Error::Input(format!("{key} {complaint}")))
}

/// `$NAME` stands for that environment variable. The value may be a secret, so no complaint quotes it.
pub fn resolved(value: &str) -> Result<String, String> {
    let Some(name) = value.strip_prefix('$') else { return Ok(value.into()) };
    std::env::var(name).map_err(|_| {
        format!("names the environment variable `{}`, which is not set", Untrusted::excerpt(name))
    })
}

/// A secret that is long enough to sign tokens with.
pub fn secret(value: &str) -> Result<Secret, String> {
    Some(resolved(value)?)
        .filter(|secret| secret.len() >= 32)
        .map(Secret::from)
        .ok_or_else(|| "must have at least 32 characters".into())
}

/// An `http` or `https` URL.
pub fn url(value: &str) -> Result<String, String> {
    let is_url = |url: &String| {
        ["http://", "https://"]
            .iter()
            .any(|scheme| url.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
    };
    Some(resolved(value)?)
        .filter(is_url)
        .ok_or_else(|| "must be a URL that starts with https:// or http://".into())
}

/// An `http` or `https` URL with no slash at its end.
pub fn site(value: &str) -> Result<String, String> {
    url(value).map(|url| url.trim_end_matches('/').into())
}

/// Items with spaces or commas between them.
pub fn list<T>(value: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    value.split([' ', ',']).filter(|item| !item.is_empty()).map(read).collect()
}

/// An account.
pub fn address(value: &str) -> Result<Address, String> {
    golem_evm::parse_address(value)
}

/// An amount of the token of `most`, in its smallest units.
pub fn units(value: &str, most: Amount, least: u64) -> Result<u64, String> {
    let amount = Amount::parse(value, most.token()).map_err(|error| error.to_string())?;
    let units =
        u64::try_from(amount.units()).ok().filter(|units| (least..=most.units() as u64).contains(units));
    units.ok_or_else(|| format!("must be from {} to {most}", Amount::from_units(least.into(), most.token())))
}

/// A whole number.
pub fn whole(value: &str, least: u64, most: u64) -> Result<u64, String> {
    value
        .parse()
        .ok()
        .filter(|number| (least..=most).contains(number))
        .ok_or_else(|| format!("must be a whole number from {least} to {most}"))
}

/// A length of time.
pub fn span(value: &str, most: Span) -> Result<Span, String> {
    value
        .parse()
        .ok()
        .filter(|span| *span <= most)
        .ok_or_else(|| format!("must be a length of time from 1s to {most}"))
}

/// The position of one of some words.
pub fn choice(value: &str, words: &[&str]) -> Result<usize, String> {
    words
        .iter()
        .position(|word| word.eq_ignore_ascii_case(value))
        .ok_or_else(|| format!("must be one of {}", words.join(", ")))
}
