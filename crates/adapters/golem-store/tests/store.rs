//! The store keeps what it was given, and says so when it cannot.

use golem_store::{Batch, Checkpoint, CheckpointKind, Lock, NewRow, Store, StoreError};

fn batch(seqs: impl IntoIterator<Item = u64>) -> Batch {
    let mut batch = Batch::default();
    batch.rows.extend(seqs.into_iter().map(|seq| NewRow {
        seq,
        body: vec![seq as u8; 8],
        is_notable: false,
    }));
    batch
}

/// A store of three inputs and a checkpoint, changed from outside by some SQL.
fn tampered(sql: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (lock, mut batch) = (Lock::take(folder.path()).unwrap(), batch(1..=3));
    batch.checkpoints.push(Checkpoint { kind: CheckpointKind::Host, seq: 2, body: b"state".to_vec() });
    Store::create(&lock).unwrap().commit(&lock, &batch).unwrap();
    rusqlite::Connection::open(folder.path().join(Store::FILE)).unwrap().execute_batch(sql).unwrap();
    folder
}

fn read_all(folder: &tempfile::TempDir) -> Result<Vec<u64>, StoreError> {
    let (store, mut seqs) = (Store::open(folder.path())?, Vec::new());
    store.rows::<StoreError>(1..=store.head()?, |row| {
        seqs.push(row.seq);
        Ok(())
    })?;
    Ok(seqs)
}

#[test]
fn a_batch_is_written_whole_or_not_at_all() {
    let folder = tampered("");
    let lock = Lock::take(folder.path()).unwrap();
    assert!(Store::create(&lock).unwrap().commit(&lock, &batch([4, 5, 3])).is_err());
    assert_eq!(read_all(&folder).unwrap(), [1, 2, 3]);
}

#[test]
fn damage_is_found_and_named() {
    for (sql, words) in [
        ("UPDATE journal SET body = x'00' WHERE seq = 2", "input 2 fails its checksum"),
        ("DELETE FROM journal WHERE seq = 2", "input 2 is missing"),
        ("DROP TABLE journal", "is damaged"),
        ("PRAGMA application_id = 7", "some other database"),
        ("PRAGMA user_version = 99", "needs a newer Bardo"),
    ] {
        let error = read_all(&tampered(sql)).unwrap_err().to_string();
        assert!(error.contains(words), "{sql}: {error}");
    }
}

#[test]
fn a_damaged_checkpoint_counts_as_none() {
    let found = |sql| {
        let folder = tampered(sql);
        let checkpoint =
            Store::open(folder.path()).unwrap().checkpoint(CheckpointKind::Host, u64::MAX).unwrap();
        checkpoint.map(|checkpoint| checkpoint.seq)
    };
    assert_eq!(found(""), Some(2));
    assert_eq!(found("UPDATE checkpoints SET seq = 3"), None);
    assert_eq!(found("UPDATE checkpoints SET body = x'00'"), None);
}

#[test]
fn a_store_that_is_opened_to_read_cannot_be_written() {
    let folder = tampered("");
    assert!(Store::open(folder.path()).unwrap().ask("pause").is_err());
}

#[test]
fn only_one_holds_the_lock() {
    let folder = tempfile::tempdir().unwrap();
    let lock = Lock::take(folder.path()).unwrap();
    assert!(Lock::is_held(folder.path()) && matches!(Lock::take(folder.path()), Err(StoreError::Locked(_))));
    drop(lock);
    assert!(!Lock::is_held(folder.path()) && Lock::take(folder.path()).is_ok());
}

#[test]
fn a_request_waits_until_its_answer_is_committed() {
    let folder = tampered("");
    let (lock, asker) = (Lock::take(folder.path()).unwrap(), Store::open_to_write(folder.path()).unwrap());
    let (mut host, id) = (Store::create(&lock).unwrap(), asker.ask("pause").unwrap());
    assert_eq!(
        (host.requests().unwrap(), asker.take_answer(id).unwrap()),
        (vec![(id, "pause".into())], None)
    );
    let mut batch = batch([4]);
    batch.answers.push((id, "done".into()));
    host.commit(&lock, &batch).unwrap();
    assert_eq!((host.requests().unwrap(), asker.take_answer(id).unwrap()), (vec![], Some("done".into())));
}

#[test]
fn a_damaged_list_of_free_pages_is_mended() {
    let folder = tampered("CREATE TABLE spare AS SELECT zeroblob(50000); DROP TABLE spare");
    let path = folder.path().join(Store::FILE);
    let mut bytes = std::fs::read(&path).unwrap();
    // The file's header names the list's first page, which begins with a link and then a count.
    let first = u32::from_be_bytes(bytes[32..36].try_into().unwrap()) as usize;
    bytes[(first - 1) * 4_096 + 4] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    let (lock, mut batch) = (Lock::take(folder.path()).unwrap(), batch([4]));
    batch.checkpoints.push(Checkpoint { kind: CheckpointKind::Host, seq: 4, body: vec![0; 50_000] });
    let mut store = Store::create(&lock).unwrap();
    store.mend_checkpoints(&lock).unwrap();
    store.commit(&lock, &batch).unwrap();
    assert_eq!(read_all(&folder).unwrap(), [1, 2, 3, 4]);
}
