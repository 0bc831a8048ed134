//! The folder with a live Golem's settings, keys, grant and pass for the local chain.

use std::fs::{self, File};
use std::path::Path;

use bardo_devnet::Devnet;
use bardo_user::shell_path;
use golem_core::{Price, Span};
use golem_custody::{Bounds, GasBudget, GrantKind, Offer};
use golem_evm::{Address, AddressBook, ChainError, Clock, LocalKey, Registries, SystemClock, usdc};
use golem_venues::ExtraToken;
use styx_protocol::Pass;

use crate::error::DevError;

pub(crate) const COMPUTE_DIR: &str = "compute";
pub(crate) const STYX_DIR: &str = "styx";
/// Marks a folder as one whose files may be replaced, and is locked while its chain runs. It holds the chain's URL.
const MARKER: &str = ".bardo-dev";
const FILES: [&str; 8] =
    ["golem.toml", "golem.key", "grant.json", "pass.json", "owner.key", "history.csv", COMPUTE_DIR, STYX_DIR];

/// Locks a folder, unless it holds someone's real keys or settings, or another chain is using it.
pub(crate) fn claim(dir: &Path) -> Result<File, DevError> {
    if !dir.join(MARKER).exists()
        && let Some(file) = FILES.iter().find(|file| dir.join(file).exists())
    {
        return Err(DevError::Input(format!("{} already has a {file}; choose another --dir", dir.display())));
    }
    let lock = fs::create_dir_all(dir)
        .and_then(|()| File::options().create(true).append(true).open(dir.join(MARKER)));
    let lock =
        lock.map_err(|error| DevError::Input(format!("cannot use {} as a folder: {error}", dir.display())))?;
    lock.try_lock()
        .map_err(|_| DevError::Failed(format!("a chain is already running in {}", dir.display())))?;
    lock.set_len(0)?;
    Ok(lock)
}

/// The URL of the chain that is running in a folder.
pub(crate) fn running_chain(dir: &Path) -> Result<String, DevError> {
    let marker = dir.join(MARKER);
    let has_url = |url: &String| !url.is_empty();
    let is_locked = |_: &String| File::open(&marker).is_ok_and(|file| file.try_lock_shared().is_err());
    fs::read_to_string(&marker).ok().filter(has_url).filter(is_locked).ok_or_else(|| {
        let dir = shell_path(dir);
        DevError::Input(format!(
            "no local chain is running in {dir}; start one with `bardo dev up --dir {dir}`, or give its --dir"
        ))
    })
}

/// The local chain's contracts that Base Sepolia's address book lacks.
pub(crate) fn local_addresses(chain: &Devnet) -> Vec<(&'static str, Address)> {
    let mut local = chain.venue().book.clone();
    let mut usual = AddressBook::of(local.chain_id).expect("Base Sepolia has a book");
    let both = local.entries().into_iter().zip(usual.entries());
    both.filter(|(local, usual)| local.1 != usual.1).map(|((name, address), _)| (name, *address)).collect()
}

/// Writes what a live Golem needs.
pub(crate) fn write_files(
    chain: &Devnet,
    dir: &Path,
    history: &[Price],
    styx_url: &str,
) -> Result<(), DevError> {
    write_credentials(chain, dir)?;
    let first = SystemClock.now().unix() - history.len() as i64;
    let rows: String = history
        .windows(2)
        .zip(first + 1..)
        .map(|(pair, time)| format!("{time},{},{}\n", pair[0], pair[1]))
        .collect();
    fs::write(
        dir.join("history.csv"),
        format!("# Simulated market: these prices are made up\ntimestamp,open,close\n{rows}"),
    )?;
    let history = if history.is_empty() { "" } else { "history = \"history.csv\"\n" };
    let url = chain.url();
    let addresses = String::from_iter(
        local_addresses(chain).iter().map(|(name, address)| format!("{name} = \"{address}\"\n")),
    );
    let settings = format!(
        "# Written by `bardo dev up`, for a chain that lasts as long as that command runs.\n\
         strategy = \"STRATEGY.md\"\nmode = \"live\"\n\n\
         [chain]\nrpc = \"{url}\"\ntick = \"1s\"\n{history}confirmations = 1\nreplace_after = \"3s\"\nanchor_every = \"1m\"\n\n\
         [custody]\nmode = \"delegation\"\nkey = \"golem.key\"\ngrant = \"grant.json\"\n\n\
         [styx]\nurl = \"{styx_url}\"\n\n\
         [addresses]\n{addresses}"
    );
    fs::write(dir.join("golem.toml"), settings)?;
    if !dir.join("STRATEGY.md").exists() {
        fs::write(dir.join("STRATEGY.md"), include_str!("strategy.md"))?;
    }
    Ok(())
}

/// Keys are kept from one chain to the next, since Bardo never deletes a key.
fn write_credentials(chain: &Devnet, dir: &Path) -> Result<(), DevError> {
    for (file, key) in [("golem.key", LocalKey::random()), ("owner.key", chain.owner())] {
        if !dir.join(file).exists() {
            key.write(&dir.join(file), None)?;
        }
    }
    let key = LocalKey::read(&dir.join("golem.key"), || {
        Err(ChainError::Input("its golem.key is a keystore".into()))
    })?;
    // The limits and the gas are `bardo grant`'s defaults, for a strategy that uses every market, a range and a loan.
    let ether_price = chain.venue().snapshot(chain.rpc(), &chain.rpc().head()?)?.pool;
    let mut bounds = Bounds::sized(usdc(50_000_000_000), ether_price);
    bounds.debt = bounds.capital;
    bounds.positions = true;
    bounds.others[..2].copy_from_slice(&[ExtraToken::parse("BTC", false), ExtraToken::parse("USDT", true)]);
    let length = Span::days(30);
    let parties = (chain.owner().address(), key.address());
    let offer = Offer::new(chain.rpc(), chain.venue(), GrantKind::Cage, parties, bounds, length)?;
    let gas = GasBudget::new(bounds.capital, ether_price).key;
    chain.accept(chain.venue(), offer, gas)?.grant().write(&dir.join("grant.json"))?;
    let now = SystemClock.now();
    let pass = Pass::sign(
        &chain.owner(),
        key.address(),
        None,
        Registries::new(&chain.venue().book),
        (now, now + length),
    );
    Ok(pass.write(&dir.join("pass.json"))?)
}
