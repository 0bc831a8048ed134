//! Parameters and rows.

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// Nothing.
    Null,
    /// A `BIGINT`.
    Int(i64),
    /// A `TEXT`.
    Text(String),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

/// One that is too large is taken as the largest.
impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

/// PostgreSQL refuses a NUL, so both kinds are given U+FFFD in its place.
impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// One row of an answer.
#[derive(Clone, Debug)]
pub struct Row(pub(crate) Vec<Value>);

impl Row {
    /// A column's number, or `None` if it holds anything else.
    pub fn maybe_int(&self, column: usize) -> Option<i64> {
        if let Value::Int(number) = self.0[column] { Some(number) } else { None }
    }

    /// A column's text, or `None` if it holds anything else.
    pub fn maybe_text(&self, column: usize) -> Option<&str> {
        if let Value::Text(text) = &self.0[column] { Some(text) } else { None }
    }

    /// A column's number, with null as zero.
    pub fn int(&self, column: usize) -> i64 {
        self.maybe_int(column).unwrap_or(0)
    }

    /// A column's text, with null as none.
    pub fn text(&self, column: usize) -> &str {
        self.maybe_text(column).unwrap_or("")
    }
}
