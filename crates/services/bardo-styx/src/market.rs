//! Listings of lessons and skills. A listing shows the record that a Golem sealed, and withholds the words.

use bardo_serve::Error;
use bardo_serve::setting::units;
use bardo_sql::params;
use bardo_styx_api::{ListingRequest, MarketListing};
use golem_core::{Amount, Untrusted};
use golem_evm::{Address, usdc};

use crate::core::{Core, decode, encode, next};
use crate::search::{track_record, unpack};

pub(crate) const MOST_LISTINGS: i64 = 100;
const LONGEST_TITLE: usize = 120;

impl Core {
    pub(crate) fn list(&self, owner: Address, offer: &ListingRequest) -> Result<MarketListing, Error> {
        let price = units(&offer.price, usdc(1_000_000_000_000), 0)
            .map_err(|complaint| Error::Input(format!("price {complaint}")))?;
        if !(1..=LONGEST_TITLE).contains(&offer.title.trim().chars().count()) {
            return Err(Error::Input(format!("a title has 1 to {LONGEST_TITLE} characters")));
        }
        let row = self.db.read(|sql| {
            sql.row(
                "SELECT frame FROM entries WHERE id = ?1 AND owner = ?2",
                params![offer.entry, owner.to_string()],
            )
        })?;
        let row = row.ok_or_else(|| {
            Error::refused(
                404,
                "not_found",
                "you have no entry with that id; `bardo styx search` shows yours",
            )
        })?;
        let (entry, author, envelope) = unpack(row.text(0))?;
        let mut listing = MarketListing {
            id: 0,
            kind: envelope.word.kind().to_owned().into(),
            title: Untrusted::new(offer.title.trim()).to_string().into(),
            market: envelope.market.into(),
            tick: envelope.tick.to_string(),
            price: Amount::from_units(price.into(), usdc(0).token()).to_string().into(),
            record: track_record(&envelope.word)
                .ok_or_else(|| Error::Input("only a lesson or a skill has a record to list".into()))?,
            as_of: envelope.at,
            agent: author.agent,
            reputation: self.reputation(author.agent, owner, &self.rpc.head()?)?.map(|(_, score)| score),
        };
        self.db.write(|sql| {
            sql.execute("DELETE FROM listings WHERE entry = ?1", params![entry])?;
            if sql.count("SELECT COUNT(*) FROM listings WHERE owner = ?1", params![owner.to_string()])?
                >= MOST_LISTINGS
            {
                return Err(Error::refused(
                    409,
                    "quota",
                    format!("one owner may have {MOST_LISTINGS} listings"),
                ));
            }
            listing.id = next(sql, "listings")?;
            sql.execute(
                "INSERT INTO listings VALUES (?1, ?2, ?3, ?4, ?5)",
                params![listing.id, owner.to_string(), author.name(), entry, encode(&listing)],
            )?;
            Ok(listing)
        })
    }

    /// The 200 newest that are older than one.
    pub(crate) fn listings(&self, before: u64) -> Result<Vec<MarketListing>, Error> {
        let rows = self.db.read(|sql| {
            sql.rows("SELECT doc FROM listings WHERE id < ?1 ORDER BY id DESC LIMIT 200", params![before])
        })?;
        rows.iter().map(|row| decode(row.text(0))).collect()
    }

    pub(crate) fn unlist(&self, owner: Address, id: u64) -> Result<(), Error> {
        match self.db.write(|sql| {
            sql.execute("DELETE FROM listings WHERE id = ?1 AND owner = ?2", params![id, owner.to_string()])
        })? {
            0 => Err(Error::refused(404, "not_found", "you have no listing with that id")),
            _ => Ok(()),
        }
    }
}
