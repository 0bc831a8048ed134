//! One small interface to SQLite and PostgreSQL, for the services.
//!
//! Writes take turns, across every process that shares the database. So a transaction can read, decide and write as
//! if it were alone, and ids that are counted in one rise in the order of their commits. Columns are `BIGINT` or
//! `TEXT`, and parameters are written `?1`.
//!
//! ```
//! use bardo_sql::{Db, SqlError, params};
//!
//! let db = Db::open(&":memory:".to_owned().into(), &["CREATE TABLE words (word TEXT)"])?;
//! db.write(|sql| sql.execute("INSERT INTO words VALUES (?1)", params!["golem"]))?;
//! assert_eq!(db.read(|sql| sql.count("SELECT COUNT(*) FROM words", &[]))?, 1);
//! # Ok::<(), SqlError>(())
//! ```

mod db;
mod dump;
mod postgres;
mod sqlite;
mod tls;
mod value;

pub use db::{Db, Sql};
pub use dump::Backup;
pub use value::{Row, Value};

/// The database could not be used. The message holds no password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the database: {0}")]
pub struct SqlError(String);

/// The parameters of a statement.
#[macro_export]
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::Value::from($value)),*] };
}

/// A connection to either kind.
trait Connection: Send {
    fn query(&mut self, sql: &str, params: &[Value]) -> Result<Vec<Row>, SqlError>;
    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64, SqlError>;
    fn script(&mut self, sql: &str) -> Result<(), SqlError>;
    /// Visits the rows of a query one at a time.
    fn each(&mut self, sql: &str, visit: &mut dyn FnMut(Row) -> Result<(), SqlError>)
    -> Result<(), SqlError>;
    fn tables(&mut self) -> Result<Vec<String>, SqlError>;
    /// Begins a transaction that reads one instant, for as long as it likes.
    fn freeze(&mut self) -> Result<(), SqlError>;
    /// Waits for its turn to write.
    fn begin(&mut self, durable: bool) -> Result<(), SqlError>;
}
