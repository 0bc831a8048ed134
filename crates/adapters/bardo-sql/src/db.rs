//! The pool of connections, transactions and migrations.

use std::sync::{Condvar, Mutex, PoisonError};

use golem_core::Secret;

use crate::{Connection, Row, SqlError, Value, params, postgres, sqlite};

/// Statements on one connection.
pub struct Sql<'a>(pub(crate) &'a mut dyn Connection);

impl Sql<'_> {
    pub(crate) fn migrate(&mut self, migrations: &[&str]) -> Result<(), SqlError> {
        self.0.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
        let version = self.count("SELECT MAX(version) FROM migrations", &[])?;
        let missing = migrations
            .get(version as usize..)
            .ok_or_else(|| SqlError(format!("it has format version {version}, which needs a newer Bardo")))?;
        missing.iter().zip(version + 1..).try_for_each(|(script, version)| {
            self.0.script(script)?;
            self.execute("INSERT INTO migrations VALUES (?1)", params![version]).map(drop)
        })
    }

    /// All the rows of a query.
    pub fn rows(&mut self, sql: &'static str, params: &[Value]) -> Result<Vec<Row>, SqlError> {
        self.0.query(sql, params)
    }

    /// The first row, if there is one.
    pub fn row(&mut self, sql: &'static str, params: &[Value]) -> Result<Option<Row>, SqlError> {
        Ok(self.rows(sql, params)?.into_iter().next())
    }

    /// The number in the first column of the first row, or zero.
    pub fn count(&mut self, sql: &'static str, params: &[Value]) -> Result<i64, SqlError> {
        Ok(self.row(sql, params)?.map_or(0, |row| row.int(0)))
    }

    /// Runs a statement, and returns how many rows it changed.
    pub fn execute(&mut self, sql: &'static str, params: &[Value]) -> Result<u64, SqlError> {
        self.0.execute(sql, params)
    }
}

#[derive(Default)]
struct Pool {
    idle: Vec<Box<dyn Connection>>,
    lent: usize,
}

/// A database. PostgreSQL's must not be used or dropped on a thread that is running async tasks.
pub struct Db {
    location: Secret,
    most: usize,
    pool: Mutex<Pool>,
    returned: Condvar,
    /// Writers of this process queue here, and not on connections that readers need.
    turn: Mutex<()>,
}

/// A connection that goes back to the pool, with any open transaction undone, also after a panic.
struct PooledConnection<'a> {
    db: &'a Db,
    connection: Option<Box<dyn Connection>>,
    is_clean: bool,
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        let is_clean = self.is_clean;
        // One that cannot do even this is broken, and the next loan opens another.
        let connection = self.connection.take().and_then(|mut connection| {
            (is_clean || connection.script("ROLLBACK").or_else(|_| connection.script("SELECT 1")).is_ok())
                .then_some(connection)
        });
        let mut pool = self.db.pool.lock().unwrap_or_else(PoisonError::into_inner);
        pool.idle.extend(connection);
        pool.lent -= 1;
        self.db.returned.notify_one();
    }
}

impl Db {
    /// Opens a `postgres://` URL or the path of a SQLite file, and applies the migrations that it has not had. A
    /// database that has had more is refused.
    pub fn open(location: &Secret, migrations: &[&str]) -> Result<Self, SqlError> {
        let db = Self::new(location);
        db.write(|sql| sql.migrate(migrations)).map(|()| db)
    }

    pub(crate) fn new(location: &Secret) -> Self {
        let most = if location.expose() == ":memory:" { 1 } else { 8 };
        Self {
            location: location.clone(),
            most,
            pool: Mutex::default(),
            returned: Condvar::new(),
            turn: Mutex::new(()),
        }
    }

    /// Whether it is SQLite, so that all who share it are on this machine.
    pub fn is_embedded(&self) -> bool {
        !postgres::is_url(self.location.expose())
    }

    fn borrow(&self) -> Result<PooledConnection<'_>, SqlError> {
        let pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        let mut pool = self
            .returned
            .wait_while(pool, |pool| pool.lent >= self.most)
            .unwrap_or_else(PoisonError::into_inner);
        pool.lent += 1;
        let connection = pool.idle.pop();
        drop(pool);
        let mut loan = PooledConnection { db: self, connection, is_clean: false };
        if loan.connection.is_none() {
            let connect = if self.is_embedded() { sqlite::connect } else { postgres::connect };
            loan.connection = Some(connect(self.location.expose())?);
        }
        Ok(loan)
    }

    fn lend<T, E: From<SqlError>>(&self, work: impl FnOnce(&mut Sql<'_>) -> Result<T, E>) -> Result<T, E> {
        let mut loan = self.borrow()?;
        let value = work(&mut Sql(loan.connection.as_deref_mut().expect("a loan has one")))?;
        loan.is_clean = true;
        Ok(value)
    }

    /// Reads. Each statement sees what had been committed when it began.
    pub fn read<T, E: From<SqlError>>(
        &self,
        work: impl FnOnce(&mut Sql<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.lend(work)
    }

    /// One transaction, which is on the disk when this returns. An error undoes it.
    pub fn write<T, E: From<SqlError>>(
        &self,
        work: impl FnOnce(&mut Sql<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transact(true, work)
    }

    /// The same for what a power cut may be allowed to lose.
    pub fn jot<T, E: From<SqlError>>(&self, work: impl FnOnce(&mut Sql<'_>) -> Result<T, E>) -> Result<T, E> {
        self.transact(false, work)
    }

    fn transact<T, E: From<SqlError>>(
        &self,
        durable: bool,
        work: impl FnOnce(&mut Sql<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.lend(|sql| {
            sql.0.begin(durable)?;
            let value = work(sql)?;
            sql.0.script("COMMIT")?;
            Ok(value)
        })
    }
}
