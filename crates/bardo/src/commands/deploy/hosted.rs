//! Buys a Golem from Bardo Compute, grants to it if it is live, and follows it to its first heartbeat.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use bardo_provision::Step;
use golem_core::Span;
use golem_core::format::{count, duration, money};
use golem_defi::Trading;
use golem_evm::{Usdc, usdc};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{Args, Manifest, check_is_empty, write_folder};
use crate::commands::grant::{Host, Table, Terms};
use crate::commands::hosted::{is_final, refunds, time_left};
use crate::config::Config;
use crate::inputs::BadInput;
use crate::paying::Order;
use crate::remote::{self, Remote, said};
use crate::screen::{self, Screen, facts, heading, typed};

/// What would stop the grant is found before anything is paid.
fn check_can_grant(args: &Args, manifest: &Manifest, remote: &Remote, pricing: &Value) -> anyhow::Result<()> {
    let refuse = |complaint: String| Err(BadInput(format!("{complaint}; nothing was paid")).into());
    if manifest.config.chain.rpc.is_empty() {
        return refuse("a grant needs a chain: give --config FILE or --set chain.rpc=URL".into());
    }
    args.dir.iter().try_for_each(|folder| check_is_empty(folder))?;
    let ((rpc, venue), capital) = (manifest.config.connect(false)?, manifest.strategy.capital());
    let venue = venue.for_market(manifest.strategy.market())?;
    let has = usdc(Usdc::new(&venue.book).balance(&rpc, remote.key()?.address(), &rpc.head()?)?.into());
    if pricing["network"] != format!("eip155:{}", venue.book.chain_id) {
        refuse(format!(
            "chain.rpc is on chain {}, and the service is on {}",
            venue.book.chain_id,
            said(&pricing["network"])
        ))
    } else if args.terms.float {
        refuse(Terms::NO_FLOAT.into())
    } else if has < capital {
        refuse(format!("the strategy's capital is {}, and your account has {}", money(capital), money(has)))
    } else {
        Ok(())
    }
}

fn describe(
    args: &Args,
    manifest: &Manifest,
    pricing: &Value,
) -> anyhow::Result<Vec<(&'static str, String)>> {
    let (strategy, tiers) = (&manifest.strategy, pricing["tiers"].as_array().into_iter().flatten());
    let tick =
        manifest.config.chain.tick.or_else(|| pricing["tick"].as_str()?.parse().ok()).unwrap_or(Span::HOUR);
    let bars = Trading::new(strategy, tick, true, &[])?.bars_needed() as i64;
    if bars > 1 && pricing["has_history"] != true {
        screen::warn(format_args!(
            "this service has no price history, so a rule's window will take {} to fill",
            duration(Span::from_seconds(bars * tick.seconds()))
        ));
    }
    let how = if args.custody.is_some() { "live" } else { "on paper" };
    let mut lines = vec![(
        "Strategy",
        format!(
            "{}: {} {how}, with {} and a tick of {tick}",
            strategy.title(),
            strategy.market(),
            money(strategy.capital())
        ),
    )];
    let size = |tier: &Value| {
        format!(
            "{} ({} CPU, {} MB, {} USDC an hour)",
            args.tier,
            said(&tier["cpus"]),
            said(&tier["memory_mb"]),
            said(&tier["price_per_hour"])
        )
    };
    lines.extend(tiers.filter(|tier| tier["name"] == args.tier).map(|tier| ("Tier", size(tier))));
    let model = || {
        format!(
            "the operator's, at {}; what passes the tier's allowance is billed there",
            said(&pricing["gateway_url"])
        )
    };
    lines.extend(args.model.then(|| ("Model", model())));
    lines.push(("Time", format!("{} from its first heartbeat", count(args.hours, "hour"))));
    Ok(lines)
}

fn grant(args: &Args, mut manifest: Manifest, remote: &Remote, name: &str) -> anyhow::Result<PathBuf> {
    (manifest.config.compute, manifest.config.hosted) = (Some(remote.site.url("")), Some(name.into()));
    let path = write_folder(args.dir.as_deref().unwrap_or(name.as_ref()), &manifest.config, &manifest.text)?;
    let sign = || {
        let (table, key) = (
            Table::lay(Config::load(Some(&path), &[])?.0, Some(Host::reach(remote.clone(), name)?))?,
            remote.key()?,
        );
        args.terms.sign(
            &table,
            args.terms.offer(&table, key.address(), &manifest.overrides)?,
            key,
            &args.pay.remote.owner(args.pay.yes),
        )
    };
    let context = || {
        format!(
            "{name} is paid for and has no grant. Run `bardo grant --config {}`, or `bardo destroy {name}` for a refund",
            typed(&path)
        )
    };
    sign().with_context(context).map(|_| path.clone())
}

/// Follows the steps until the heartbeat runs, or cannot.
fn watch(remote: &Remote, name: &str) -> anyhow::Result<Value> {
    let style = ProgressStyle::with_template("  [{bar:16}] {msg}... {elapsed}")
        .expect("the template is valid")
        .progress_chars("#.");
    let bar = ProgressBar::new(Step::COUNT as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(100));
    let detail = remote.follow(name, |detail| {
        if let Ok(step) = serde_json::from_value::<Step>(detail["step"].clone()) {
            bar.set_position(step as u64);
            bar.set_message(step.words());
        }
        is_final(detail) || detail["expires_at"].is_string()
    });
    bar.finish_and_clear();
    detail
}

pub(super) fn deploy(args: &Args, manifest: Manifest, screen: Screen) -> anyhow::Result<()> {
    let key = args.pay.remote.owner(false).key()?;
    let remote = Remote::new(args.pay.remote.compute.as_deref().or(manifest.config.compute.as_deref()), key)?;
    let pricing = remote.send(remote.site.get("/v1/pricing"))?;
    if args.custody.is_none() && args.terms.self_extend.is_some() {
        return Err(BadInput("--self-extend needs --custody, since profit on paper cannot pay".into()).into());
    }
    args.custody.map(|_| check_can_grant(args, &manifest, &remote, &pricing)).transpose()?;
    // Signing in is tried first, so that nobody pays a service that they then cannot use.
    remote.get("/v1/machines?after=z")?;
    let body = json!({
        "strategy": manifest.text,
        "set": Value::from_iter(manifest.overrides.iter().map(|flag| (flag.key(), flag.value()))),
        "tier": args.tier,
        "hours": args.hours,
        "custody": args.custody,
        "region": args.region,
        "tick": manifest.config.chain.tick.map(|tick| tick.to_string()),
        "parent": args.parent,
        "model": args.model,
    });
    let order = Order {
        bearer: None,
        remote: &remote,
        path: "/v1/machines",
        body,
        is_pending: |answer| answer.json["status"] == "paying",
    };
    let bought = args.pay.pay(&order, "Deploying a Golem", describe(args, &manifest, &pricing)?)?;
    let (name, paid) = (
        remote::name(&said(&bought["name"]))
            .map_err(|complaint| anyhow::anyhow!("what the service calls the Golem {complaint}"))?,
        std::time::Instant::now(),
    );
    screen::tell("paid", &name);
    let settings = args.custody.map(|_| grant(args, manifest, &remote, &name)).transpose()?;
    let detail = watch(&remote, &name)?;
    if detail["expires_at"].is_null() {
        anyhow::bail!(
            "{name} did not start: {}\n{}",
            said(&detail["reason"]),
            facts(refunds(&detail)).trim_end()
        );
    }
    screen.show(&detail, || {
        let (again, wallet) = (
            args.pay.remote.again(&remote),
            detail["key"]
                .as_str()
                .map(|_| format!("{} ({})", said(&detail["key"]), said(&detail["custody"]))),
        );
        let mut lines = vec![
            (
                "Heartbeat",
                format!(
                    "every {}, in {}; it started in {:.1} s",
                    said(&detail["tick"]),
                    said(&detail["region"]),
                    paid.elapsed().as_secs_f64()
                ),
            ),
            ("Wallet", wallet.unwrap_or_else(|| "none: it trades on paper".into())),
        ];
        lines.extend(time_left(&detail).map(|left| ("Time left", left)));
        let mut next =
            vec![format!("bardo status {name}{again}"), format!("bardo logs --follow {name}{again}")];
        next.extend(settings.map(|path| format!("bardo revoke --config {} --owner-key FILE", typed(&path))));
        format!("{}{}\n  {}", heading(format_args!("{name} is alive.")), facts(lines), next.join("\n  "))
    })
}
