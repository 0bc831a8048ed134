//! How another process asks something of the one that runs the Golem. The answer is committed with the
//! input that the request became, so a request is carried out once however often the host crashes.

use rusqlite::OptionalExtension;

use crate::error::StoreError;
use crate::store::Store;

impl Store {
    /// Leaves a request, and returns its id.
    pub fn ask(&self, request: &str) -> Result<i64, StoreError> {
        self.connection
            .execute("INSERT INTO requests (request) VALUES (?)", [request])
            .map_err(|error| self.failed(error))?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The oldest requests that have no answer yet, up to 64.
    pub fn requests(&self) -> Result<Vec<(i64, String)>, StoreError> {
        let read = || {
            let mut query = self.connection.prepare_cached(
                "SELECT id, request FROM requests WHERE answer IS NULL ORDER BY id LIMIT 64",
            )?;
            query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| self.failed(error))
    }

    /// Takes the answer to a request, if there is one yet.
    pub fn take_answer(&self, id: i64) -> Result<Option<String>, StoreError> {
        let take = || {
            let query = "SELECT answer FROM requests WHERE id = ? AND answer IS NOT NULL";
            let answer = self.connection.query_row(query, [id], |row| row.get(0)).optional()?;
            if answer.is_some() {
                self.connection.execute("DELETE FROM requests WHERE id = ?", [id])?;
            }
            Ok(answer)
        };
        take().map_err(|error| self.failed(error))
    }
}
