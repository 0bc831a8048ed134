//! `bardo grimoire`, `bardo ask` and `bardo ablate`.

use serde_json::{Value, json};

use crate::Desk;
use crate::provider::{answering, provider, says};

fn texts(result: &Value) -> Vec<&str> {
    result["found"].as_array().unwrap().iter().map(|hit| hit["entry"]["text"].as_str().unwrap()).collect()
}

/// With an old Golem in `g`, and a young one in `young`.
fn desk() -> Desk {
    let desk = Desk::furnished();
    desk.ok("run --replay prices.csv --dir g --ticks 2500");
    desk.ok("run --replay prices.csv --dir young --ticks 5");
    desk
}

#[test]
fn memories_are_searched_exported_and_imported() {
    let desk = desk();
    let found = desk.json("grimoire search g shocks --kind episodes --limit 3");
    assert!(texts(&found).len() == 3 && texts(&found).iter().all(|text| text.contains("shock")), "{found}");
    assert!(texts(&desk.json("grimoire search g shocks --by 2023-01-01")).is_empty());
    let warning = &desk.json("grimoire search g --kind warning")["found"][0]["entry"];
    assert_eq!(desk.json(&format!("grimoire show g {}", warning["id"]))["related"][0]["kind"], "episode");

    let count = desk.json("grimoire export g")["entries"].clone();
    desk.fails("grimoire export g", 2, "--force");
    assert_eq!(desk.json("grimoire search grimoire.jsonl shocks --kind episodes --limit 3"), found);
    assert!(
        desk.ok("grimoire import young grimoire.jsonl").starts_with(&format!("Took in {count} entries."))
    );
    assert!(desk.ok("grimoire import young g").contains(&format!("left out {count} known already")));
    assert!(desk.ok("grimoire search young shock").contains("imported"));
    desk.ok("replay young");

    desk.ok("run --replay prices.csv --dir dead --ticks 5");
    desk.ok("kill dead");
    assert!(desk.ok("grimoire import dead g").contains("kept for the successor"));
    desk.ok("succeed dead");
    assert!(desk.ok("grimoire search dead shock").contains("imported"));

    let file = desk.read("grimoire.jsonl");
    for (broken, words) in [
        (file.replace("\"version\":1", "\"version\":2"), "line 1: it has format version 2"),
        (file.replacen("\"confidence\":", "\"confidence\":-", 1), "line 2: a number"),
        (file.lines().take(3).collect(), "and has 2"),
    ] {
        desk.write("broken.jsonl", &broken);
        desk.fails("grimoire import young broken.jsonl", 2, words);
    }
}

#[test]
fn fault_4_memories_from_the_same_prices_change_nothing_before_their_date() {
    let desk = Desk::new();
    desk.ok("data simulate --out prices.csv --bars 3000 --autocorrelation 0.3 --regime 1000");
    let rules = "{ name = 'in', when = 'ret(1h) > 0', do = 'target 100%', heed = true }, { name = 'out', do = 'target 0%' }";
    desk.write("STRATEGY.md", &format!("```toml\nmarket = 'ETH/USDC'\ncapital = 1e4\nrule = [{rules}]\n```"));
    desk.ok("backtest --data prices.csv --from 2024-03-01 --out later");
    assert!(!texts(&desk.json("grimoire search later loses --kind warning")).is_empty());
    let [blank, primed] = ["", " --grimoire later"]
        .map(|flag| desk.json(&format!("backtest --data prices.csv --to 2024-03-01{flag}")));
    assert!(["decision_hash", "forecasts"].iter().all(|field| blank[field] == primed[field]));
    assert!(primed["mind"]["entries"].as_u64() > blank["mind"]["entries"].as_u64());
}

#[test]
fn an_embedder_finds_by_meaning_and_a_golem_keeps_what_it_gave() {
    let (url, requests) = answering(|body| {
        let is_alarming = |text: &Value| ["shock", "jolt"].iter().any(|word| text.to_string().contains(word));
        let row = |text| json!({ "embedding": if is_alarming(text) { [1, 0] } else { [0, 1] } });
        Some((
            200,
            Vec::new(),
            json!({ "data": Vec::from_iter(body["input"].as_array()?.iter().map(row)) }).to_string(),
        ))
    });
    let desk = Desk::furnished();
    desk.write("e.toml", &format!("[embedder]\nbase_url = '{url}'\nmodel = 'mini'"));
    desk.ok("run --replay prices.csv --dir g --ticks 1001 --config e.toml");
    assert!(requests.try_iter().count() > 10 && texts(&desk.json("grimoire search g jolt")).is_empty());
    let found = desk.json("grimoire search g jolt --limit 1 --config e.toml");
    assert!(texts(&found)[0].contains("shock"), "{found}");
    assert!(
        requests.try_iter().map(|(.., body)| body["input"].as_array().unwrap().len()).sum::<usize>() <= 3
    );
}

#[test]
fn ask_answers_from_every_golems_records_and_sends_only_what_the_owner_approves() {
    Desk::new().fails("ask anything", 2, "0 Golems");
    let desk = desk();
    let plain = desk.json("ask when was it bought?");
    assert!(
        plain["golems"][1]["name"] == "young"
            && plain["records"][0]["source"] == "trade"
            && plain["answer"].is_null(),
        "{plain}"
    );
    let march = desk.json("ask why did g buy in March?");
    assert!(march["records"][0]["time"].as_str().unwrap().starts_with("2024-03"), "{march}");
    assert_eq!(desk.json("ask @all Fees have doubled")["sent"].as_array().unwrap().len(), 2);
    desk.fails("ask @nobody Hello", 2, "choose from g, young");

    let answer = json!({ "answer": "Twice.", "sources": [1, 99], "messages": [{ "golem": "young", "text": "Be patient." }] });
    let (url, requests) = provider(vec![says(&answer.to_string()), says(&answer.to_string()), says("Hm.")]);
    let ask = |flag: &str| {
        desk.json(&format!(
            "ask when was it bought? --set inference.base_url={url} --set inference.model=m{flag}"
        ))
    };
    let told = || texts(&desk.json("grimoire search young patient")).len();
    let answered = ask("");
    assert!(
        answered["answer"] == "Twice." && answered["records"] == json!([plain["records"][0]]) && told() == 0
    );
    assert!(requests.recv().unwrap().2.to_string().contains("wanted to buy"));
    assert!(ask(" --yes")["sent"][0]["golem"] == "young" && told() == 1);
    assert!(ask("")["answer"].is_null());
}

#[test]
fn ablate_measures_a_models_cost_and_refuses_too_little_history() {
    const ADVICE: &str = r#"{"reason":"","width_percent":100,"ceiling_percent":100,"ticks":1}"#;
    let (desk, (url, _)) = (Desk::furnished(), answering(|_| Some(says(ADVICE))));
    desk.write(
        "m.toml",
        &format!("[inference]\nbase_url = '{url}'\nmodel = 'm'\ninput_price = 1\noutput_price = 5"),
    );
    let result = desk.json("ablate --data prices.csv --seeds 1 --periods 4 --config m.toml");
    let rows = result["overall"]["faculties"].as_array().unwrap();
    let names = ["gate", "memory", "affect", "dreams", "inheritance", "mortality", "model"];
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["faculty"])), names);
    assert!(
        rows[6]["cost"]["low"].as_f64() > Some(0.0) && rows[6]["net_return"]["high"].as_f64() < Some(0.0),
        "{}",
        rows[6]
    );
    desk.fails("ablate --data prices.csv --to 2024-01-09", 2, "too short for 12 periods");
}

#[test]
fn a_golem_that_is_made_tunable_tunes_nothing_until_it_could_fill_the_owners_window_again() {
    let desk = Desk::new();
    desk.ok("data simulate --out prices.csv --bars 8000 --autocorrelation 0.6 --lookback 6");
    let rules =
        "{ name = 'in', when = 'ret(window) > 0', do = 'target 100%' }, { name = 'out', do = 'target 0%' }";
    desk.write(
        "STRATEGY.md",
        &format!(
            "```toml\nmarket = 'ETH/USDC'\ncapital = 1e4\ncosts.slippage_bps = 2\nparams.window = '200d'\nrule = [{rules}]\n```"
        ),
    );
    let tuning = |flags: &str| {
        desk.json(&format!("run --replay prices.csv {flags}"))["mind"]["playbook"]["tuning"].clone()
    };
    tuning("--dir late --ticks 5000");
    assert!(tuning("--dir late --set tunable.window=1h..200d").is_null());
    assert!(tuning("--dir early --set tunable.window=1h..200d").is_object());
    assert!(desk.read("early/PLAYBOOK.md").contains("Run with window"));
    desk.fails(
        "backtest --data prices.csv --set tunable.window=1m..48m",
        2,
        "no other whole number of 1h bars",
    );
}
