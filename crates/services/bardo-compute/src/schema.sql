CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A `doc` is the whole record as JSON, and the columns before it are copies to search by. Times are Unix milliseconds.
CREATE TABLE golems (
    name TEXT PRIMARY KEY, owner TEXT NOT NULL, region TEXT NOT NULL, tier TEXT NOT NULL, status TEXT NOT NULL,
    live BIGINT NOT NULL, created BIGINT NOT NULL, expires BIGINT, due BIGINT, ungranted BIGINT NOT NULL,
    ticks BIGINT NOT NULL DEFAULT 0, seen BIGINT, changed BIGINT NOT NULL, doc TEXT NOT NULL
);
CREATE INDEX golems_changed ON golems (changed);
CREATE INDEX golems_due ON golems (due) WHERE due IS NOT NULL;
CREATE INDEX golems_owner ON golems (owner, name);
CREATE INDEX golems_live ON golems (name, region) WHERE live = 1;
CREATE INDEX golems_region ON golems (region) WHERE live = 1;
CREATE INDEX golems_ungranted ON golems (name) WHERE ungranted = 1;
CREATE INDEX golems_seen ON golems (seen) WHERE live = 1;

-- What is too large to load with each Golem: its strategy, grants, last status and testament.
CREATE TABLE papers (golem TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (golem, kind));
CREATE TABLE logs (golem TEXT NOT NULL, id BIGINT NOT NULL, line TEXT NOT NULL, PRIMARY KEY (golem, id));
-- One with no Golem is in the warm pool.
CREATE TABLE machines (
    id TEXT PRIMARY KEY, region TEXT NOT NULL, tier TEXT NOT NULL, golem TEXT, created BIGINT NOT NULL, seen BIGINT
);
CREATE INDEX machines_warm ON machines (region) WHERE golem IS NULL;

CREATE TABLE sales (
    id TEXT PRIMARY KEY, golem TEXT, created BIGINT NOT NULL, open BIGINT NOT NULL, expires BIGINT, doc TEXT NOT NULL
);
CREATE INDEX sales_expires ON sales (expires);
CREATE INDEX sales_golem ON sales (golem, created);
CREATE INDEX sales_open ON sales (created) WHERE open = 1;
CREATE TABLE payouts (id TEXT PRIMARY KEY, sale TEXT, open BIGINT NOT NULL, doc TEXT NOT NULL);
CREATE INDEX payouts_open ON payouts (id) WHERE open = 1;
-- The treasury's transfers on chain. One is `lost` while a reorg has it out of the chain.
CREATE TABLE transfers (id TEXT PRIMARY KEY, block BIGINT NOT NULL, lost BIGINT NOT NULL, doc TEXT NOT NULL);
CREATE INDEX transfers_block ON transfers (block);
CREATE TABLE entries (
    id BIGINT PRIMARY KEY, time BIGINT NOT NULL, debit TEXT NOT NULL, credit TEXT NOT NULL, amount BIGINT NOT NULL,
    cause TEXT NOT NULL
);
-- Debits less credits.
CREATE TABLE balances (account TEXT PRIMARY KEY, amount BIGINT NOT NULL);

CREATE TABLE events (
    id BIGINT PRIMARY KEY, time BIGINT NOT NULL, kind TEXT NOT NULL, golem TEXT, machine TEXT, owner TEXT,
    data TEXT NOT NULL
);
CREATE INDEX events_golem ON events (golem, id);
CREATE TABLE logins (token_hash TEXT PRIMARY KEY, nonce TEXT NOT NULL UNIQUE, owner TEXT NOT NULL, expires BIGINT NOT NULL);
-- For SSH. One that `is_used` is a call that waits for its machine.
CREATE TABLE tickets (hash TEXT PRIMARY KEY, golem TEXT NOT NULL, expires BIGINT NOT NULL, is_used BIGINT NOT NULL);
CREATE INDEX tickets_golem ON tickets (golem);
-- The machines that a restored database has not heard from. It may know less of their Golems than they do.
CREATE TABLE unclaimed (machine TEXT PRIMARY KEY);
