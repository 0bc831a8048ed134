//! Revoking, vetoing and reclaiming: an owner's own way in, which needs no Golem and no server.

use bardo_user::{Proposal, ProposalPart, shell_path};
use golem_core::Amount;
use golem_core::format::money;
use golem_custody::{Account, ExitPlan, Grant, Holdings};
use golem_evm::{Fees, OwnerSigner, PlannedTx, Rpc, ether, usdc};
use golem_setup::GolemSetup;
use serde::Serialize;

use crate::context::allowance_revocation;
use crate::draft::{adopt_accepted_draft, discard_draft};
use crate::error::OwnerError;
use crate::exit::{ATTEMPTS, cost_fact};
use crate::golem_key::{GAS_MARGIN, gas_for_key, key_signer};
use crate::transactions::{Delivery, OwnerWallet, SentTransaction, UnsentTransactions, list, send_all};

/// The gas to end a grant, and for a float's key to end its approvals and return its tokens.
const ENDING_GAS: u128 = 100_000;
const RETURN_GAS: u128 = 250_000;

/// What is in the wallet of a Golem's key.
#[derive(Serialize)]
pub struct KeyBalances {
    /// Its USDC.
    pub usdc: Amount,
    /// Its WETH.
    pub weth: Amount,
    /// Its ether, for gas.
    pub ether: Amount,
}

/// A grant that has been ended.
pub struct Revocation {
    /// The owner's transactions, and then the key's.
    pub sent: Vec<SentTransaction>,
    /// What the key still has, which is only ether.
    pub left_with_key: KeyBalances,
    /// The Golem's tokens that are now in the owner's account with no stop, unless they could not be read.
    pub unsold: Option<Vec<Amount>>,
    /// That in words, with what sells them.
    pub position: String,
    /// What became of its cash, if that was in a trading account.
    pub cash: Option<String>,
}

/// How an owner wants a grant ended.
pub struct RevokeOptions {
    /// Whether to end it even if a loan, a range or a float cannot be brought back now.
    pub is_forced: bool,
    /// `bardo exit` for this Golem, as it would be typed.
    pub exit_command: String,
}

/// What follows the end of a grant, as far as that could be simulated.
#[derive(Default)]
struct Aftermath {
    /// The plan that empties the Annex, if anything is in it.
    closing: Option<ExitPlan>,
    /// The payment that lets a float's key send its tokens back.
    top_up: Option<PlannedTx>,
    unsold: Option<Vec<Amount>>,
    obstacles: Vec<String>,
}

/// Ends the grant, empties its Annex, and brings back whatever the key holds. It sends nothing unless a simulation
/// shows that all of that can be done, and fails if anything is left all the same.
pub fn revoke(
    setup: &GolemSetup,
    owner: Option<OwnerSigner>,
    options: &RevokeOptions,
) -> Result<Delivery<Revocation>, OwnerError> {
    adopt_accepted_draft(setup);
    check_grant_is_there(setup)?;
    let (rpc, account) = setup.account()?;
    let (book, wallet) = (&account.venue().book, OwnerWallet::of_grant(&account, owner)?);
    let holdings = account.holdings(&rpc, &rpc.head()?)?;
    // Once the owner's own wallet has sent the revocation, a second call only brings back the rest.
    let has_ended = holdings.revoked || account.is_used_up(&rpc)?;
    let mut ending = if has_ended && !wallet.has_key() { Vec::new() } else { account.ending_txs(&rpc)? };
    ending.extend(allowance_revocation(setup, &rpc, account.venue())?);

    let after = foresee(setup, &rpc, &account, &holdings)
        .unwrap_or_else(|error| Aftermath { obstacles: vec![error.to_string()], ..Aftermath::default() });
    if !after.obstacles.is_empty() && !has_ended && !options.is_forced {
        return Err(OwnerError::Failed(format!(
            "nothing was sent, since it could not be finished: {}. The Golem keeps its grant, and so its guard. If its key is stolen, add --force to end the grant anyway",
            after.obstacles.join("; ")
        )));
    }
    ending.extend(after.top_up.clone());
    // An earlier cage cannot be told what has come out of an Annex, and a float's tokens leave the Golem's wallet.
    let can_exit_later = !account.is_float() && (account.is_current() || after.closing.is_none());
    let preface = describe(&rpc, &account, &after, &options.exit_command, can_exit_later)?;
    // Cash stays for as long as a debt may need it.
    if holdings.annex.is_none_or(|annex| annex.is_empty()) {
        ending.extend(account.homeward_txs(&rpc, false).unwrap_or_default());
    }
    let ending = account.combine(ending);
    let closing = after.closing.as_ref().map(|plan| closing_txs(&rpc, &account, plan));
    let transactions = [ending.clone(), closing.unwrap_or_default()].concat();
    let mut sent = Vec::new();
    if let Some(signer) = wallet.signer().filter(|_| !transactions.is_empty()) {
        let sections = preface.into_iter().chain([list("You will", &transactions)]).collect();
        setup.user.confirm(&Proposal::to_sign(sections))?;
        sent = send_all(&rpc, book, signer, &ending, &*setup.user)?;
        check_has_ended(&rpc, &account)?;
    } else if !transactions.is_empty() {
        return Ok(Delivery::Unsent(UnsentTransactions { preface, from: wallet.address, transactions }));
    }
    account.grant().clone().marked_revoked().write(&setup.settings.custody.grant)?;
    // Any other draft may still be in a Safe's queue, and is the only record of that grant.
    if Grant::read(&setup.draft_path()).is_ok_and(|draft| draft == *account.grant()) {
        discard_draft(setup)?;
    }
    let closed = close_annex(setup, &rpc, &account, &wallet, after.closing.as_ref(), &mut sent);
    if let Err(error) = empty_key(setup, &rpc, &account, &mut sent) {
        setup
            .user
            .warn(&format!("not all that the key holds came back: {error}. Run this again to try the rest."));
    }
    closed.map_err(|error| {
        OwnerError::context(error, "the grant is ended, but nothing guards what is in its Annex")
    })?;
    let left_with_key = check_key_is_empty(setup, &rpc, &account)?;
    let unsold = if can_exit_later { own_tokens(&rpc, &account) } else { after.unsold };
    let remedy = match can_exit_later {
        true => format!("`{}` sells it", options.exit_command),
        false => "sell it from your own wallet".into(),
    };
    let position = describe_unsold(&account, unsold.as_deref(), &remedy);
    let cash = account.has_account().then(|| describe_cash(&rpc, &account, &sent)).transpose()?;
    Ok(Delivery::Sent(Revocation { sent, left_with_key, unsold, position, cash }))
}

fn check_grant_is_there(setup: &GolemSetup) -> Result<(), OwnerError> {
    match setup.read_grant() {
        Err(error) if setup.custody_mode()?.has_account() => Err(OwnerError::Input(format!(
            "{error}. If its file is lost, `bardo withdraw` lists the keys that have grants, and `bardo withdraw --revoke KEY` ends one's"
        ))),
        _ => Ok(()),
    }
}

/// The file is marked on the chain's word, since a wallet that acts through others can be wrong about its transaction.
fn check_has_ended(rpc: &Rpc, account: &Account) -> Result<(), OwnerError> {
    if account.holdings(rpc, &rpc.head()?)?.revoked || account.is_used_up(rpc)? {
        return Ok(());
    }
    Err(OwnerError::Failed("the chain shows that the grant is still in force; run this again".into()))
}

/// Empties the Annex, and with nothing left in it has a trading account send the cash to its owner.
fn closing_txs(rpc: &Rpc, account: &Account, plan: &ExitPlan) -> Vec<PlannedTx> {
    let homeward = plan.stuck.is_empty().then(|| account.homeward_txs(rpc, true).unwrap_or_default());
    account.combine([plan.transactions.clone(), homeward.unwrap_or_default()].concat())
}

fn describe_cash(rpc: &Rpc, account: &Account, sent: &[SentTransaction]) -> Result<String, OwnerError> {
    let [balance, claimed] = account.owners_balance(rpc, account.venue().quote, &rpc.head()?)?;
    let receipts = sent.iter().filter_map(|tx| rpc.outcome(tx.hash).ok().flatten());
    let back = receipts.map(|receipt| account.sent_home(&receipt)).reduce(|sum, part| sum + part);
    let back = back.filter(|back| back.is_positive()).map_or("its USDC".into(), money);
    Ok(match balance > claimed {
        true => format!(
            "{} could not be sent, and is still in your trading account; `bardo withdraw` tries again",
            money(balance - claimed)
        ),
        false => format!("{back} is back in your wallet, {}", account.grant().owner()),
    })
}

fn own_tokens(rpc: &Rpc, account: &Account) -> Option<Vec<Amount>> {
    let mut tokens = account.own_tokens(rpc, &rpc.head().ok()?).ok()?;
    tokens.retain(|tokens| tokens.is_positive());
    Some(tokens)
}

/// It searches no logs, since a thief could make that slow, and so hold the revocation up.
fn foresee(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    holdings: &Holdings,
) -> Result<Aftermath, OwnerError> {
    let mut after = Aftermath::default();
    let head = rpc.head()?;
    let cost_of = |gas: u128| ether(gas * Fees::at(head.base_fee).most / 2);
    if account.is_float() {
        after.unsold = Some(Vec::from_iter(Some(holdings.in_key[1]).filter(|held| held.is_positive())));
        if holdings.in_key.iter().any(|tokens| tokens.is_positive()) && !setup.settings.is_key_remote() {
            if !setup.settings.custody.key.exists() {
                let key = shell_path(&setup.settings.custody.key);
                after.obstacles.push(format!("its float cannot be brought back without {key}"));
            }
            after.top_up = gas_for_key(rpc, account, cost_of(RETURN_GAS))?;
        }
    } else if holdings.annex.is_some_and(|annex| !annex.is_empty()) {
        let plan = account.plan_closing(rpc)?;
        let needed = (plan.gas + cost_of(ENDING_GAS)).units().unsigned_abs() * GAS_MARGIN;
        let owner = account.grant().owner();
        if rpc.balance(owner, &head)? < needed && !rpc.is_contract(owner, &head)? {
            after.obstacles.push(format!("your account needs {} for gas", money(ether(needed))));
        }
        after.obstacles.extend(plan.stuck.iter().cloned());
        (after.unsold, after.closing) = (Some(plan.unsold.clone()), Some(plan));
    } else {
        let counted = account.tradable().map(|token| holdings.of(token));
        after.unsold = Some(counted.filter(|tokens| tokens.is_positive()).collect());
    }
    Ok(after)
}

fn describe(
    rpc: &Rpc,
    account: &Account,
    after: &Aftermath,
    exit_command: &str,
    can_exit_later: bool,
) -> Result<Vec<ProposalPart>, OwnerError> {
    let (mut terms, mut facts) = (account.exposure(rpc)?.1, Vec::new());
    if account.has_account() {
        // The rest would read as if the grant were being given.
        terms.retain(|(label, _)| ["Owner", "Key", "Ends"].contains(label));
        let freed = after.closing.as_ref().map(|plan| plan.proceeds);
        facts.push((
            "Cash",
            format!("about {} goes to your wallet", money(account.homeward_cash(rpc, freed)?)),
        ));
    }
    let mut sections = vec![ProposalPart::facts("The grant", terms)];
    if let Some(plan) = after.closing.as_ref().filter(|plan| !plan.steps.is_empty()) {
        sections.push(ProposalPart::numbered("To empty its Annex, you will", plan.steps.iter().cloned()));
        facts.extend(cost_fact(plan));
    }
    let when = if can_exit_later { "now or later" } else { "if you run that first" };
    facts.push((
        "Position",
        describe_unsold(account, after.unsold.as_deref(), &format!("`{exit_command}` sells it, {when}")),
    ));
    facts.extend(after.obstacles.iter().map(|obstacle| ("Left", obstacle.clone())));
    sections.push(ProposalPart::facts("Afterwards", facts));
    Ok(sections)
}

fn describe_unsold(account: &Account, tokens: Option<&[Amount]>, remedy: &str) -> String {
    let held = match tokens {
        Some([]) if account.has_account() => return "none: it has only cash".into(),
        Some([]) => return "none: it has only cash, which is in your account".into(),
        Some(tokens) => Vec::from_iter(tokens.iter().copied().map(money)).join(" and "),
        None => "whatever it held".into(),
    };
    match account.has_account() {
        true => format!(
            "{held} stays in your trading account with no stop; {remedy}, and `bardo withdraw` sends it to your wallet as it is"
        ),
        false => format!("{held} stays in your account with no stop; {remedy}"),
    }
}

/// It is planned again now that the key can change nothing more, so that no thief can hold it up. The owner is
/// asked again if it has become dearer than the plan that they `agreed` to.
fn close_annex(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    wallet: &OwnerWallet,
    agreed: Option<&ExitPlan>,
    sent: &mut Vec<SentTransaction>,
) -> Result<(), OwnerError> {
    let mut attempts = 0;
    while account.has_open_annex(rpc)? {
        let plan = account.plan_closing(rpc)?;
        let Some(signer) = wallet.signer().filter(|_| !plan.transactions.is_empty() && attempts < ATTEMPTS)
        else {
            return Err(OwnerError::Failed(format!("{}; run this again", plan.stuck.join("; "))));
        };
        if !agreed.is_some_and(|agreed| plan.is_within(agreed)) {
            let steps =
                ProposalPart::numbered("Its Annex has changed. To empty it, you will", plan.steps.clone());
            let cost = cost_fact(&plan).map(|cost| ProposalPart::facts("The quote", [cost]));
            let sections = [steps].into_iter().chain(cost).collect();
            setup.user.confirm(&Proposal { sections, if_declined: "nothing more was sent" })?;
        }
        attempts += 1;
        match send_all(rpc, &account.venue().book, signer, &closing_txs(rpc, account, &plan), &*setup.user) {
            Ok(mined) => sent.extend(mined),
            Err(error) if error.is_revert() && attempts < ATTEMPTS => setup.user.warn(&error.to_string()),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn empty_key(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    sent: &mut Vec<SentTransaction>,
) -> Result<(), OwnerError> {
    // A hosted or deployed key is emptied by its own machine.
    if setup.settings.is_key_remote() || account.next_return(rpc, None)?.is_none() {
        return Ok(());
    }
    Ok(account.return_funds(rpc, &key_signer(setup, account)?, None, |tx, hash| {
        sent.push(SentTransaction::report(tx, hash, &*setup.user))
    })?)
}

fn check_key_is_empty(setup: &GolemSetup, rpc: &Rpc, account: &Account) -> Result<KeyBalances, OwnerError> {
    let holdings = account.holdings(rpc, &rpc.head()?)?;
    let [cash, held] = holdings.in_key;
    if cash.is_positive() || held.is_positive() {
        let remedy = setup
            .settings
            .compute
            .golem
            .as_ref()
            .map_or("run this again".into(), |name| format!("`bardo destroy {name}` brings them back"));
        return Err(OwnerError::Failed(format!(
            "the grant is ended, but {} and {} are still in the key's wallet; {remedy}",
            money(cash),
            money(held)
        )));
    }
    Ok(KeyBalances { usdc: cash, weth: held, ether: ether(holdings.gas) })
}

/// Cancels the large purchase that the Golem has announced.
pub fn veto(setup: &GolemSetup, owner: Option<OwnerSigner>) -> Result<Delivery, OwnerError> {
    let (rpc, account) = setup.account()?;
    let mut tx = account.veto()?;
    let notice = account.holdings(&rpc, &rpc.head()?)?.cage.and_then(|cage| cage.notice);
    let notice = notice.ok_or_else(|| OwnerError::Input("no purchase has been announced".into()))?;
    tx.what += &format!(" of up to {}", money(notice.amount));
    submit_one(setup, &rpc, &account, owner, tx)
}

/// The tokens that are no longer to be the Golem's.
pub struct Reclaimed<'a> {
    /// How much USDC.
    pub usdc: Option<Amount>,
    /// How much WETH.
    pub weth: Option<Amount>,
    /// How much of another token of the grant, as `TOKEN=AMOUNT`. It takes the place of `weth`.
    pub other: Option<&'a str>,
}

/// Takes tokens out of the Golem's share. A trading account sends them to its owner's wallet.
pub fn reclaim(
    setup: &GolemSetup,
    owner: Option<OwnerSigner>,
    tokens: &Reclaimed<'_>,
) -> Result<Delivery, OwnerError> {
    let (rpc, account) = setup.account()?;
    if account.has_open_annex(&rpc)? {
        setup.user.warn(
            "this reaches nothing that is in a pool or with the lender; `bardo exit` and `bardo revoke` do",
        );
    }
    let held = match tokens.other {
        Some(given) => parse_other_token(&account, given)?,
        None => tokens.weth.unwrap_or(ether(0)),
    };
    let tx = account.reclaim([tokens.usdc.unwrap_or(usdc(0)), held])?;
    submit_one(setup, &rpc, &account, owner, tx)
}

fn parse_other_token(account: &Account, given: &str) -> Result<Amount, OwnerError> {
    let (symbol, amount) = given.split_once('=').unwrap_or((given, ""));
    let book = &account.venue().book;
    let mut granted = account.grant().bounds().others.into_iter().flatten();
    let asset = granted.find(|asset| book.token(asset.token.symbol()).ok() == book.token(symbol).ok());
    let asset = asset.ok_or_else(|| OwnerError::Input("--other: the grant has no such token".into()))?;
    Amount::parse(amount, asset.token)
        .map_err(|error| OwnerError::Input(format!("--other: the amount {error}")))
}

fn submit_one(
    setup: &GolemSetup,
    rpc: &Rpc,
    account: &Account,
    owner: Option<OwnerSigner>,
    tx: PlannedTx,
) -> Result<Delivery, OwnerError> {
    OwnerWallet::of_grant(account, owner)?.submit(
        rpc,
        &account.venue().book,
        Vec::new(),
        vec![tx],
        &*setup.user,
    )
}
