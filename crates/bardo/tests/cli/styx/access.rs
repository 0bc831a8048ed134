//! Who gets in, who sees what, and what Lethe keeps.

use std::time::Instant;

use golem_coordination::{Scent, Sign};
use golem_grimoire::{Entry, Kind, Origin};

use super::*;
use crate::Desk;

fn memory(words: &str, situation: f32) -> PeerMessage {
    let mut entry = Entry::new(Kind::Episode, Origin::Lived, words, SystemClock.now());
    entry.situation = Situation([situation; 8]);
    PeerMessage::Memory(Box::new(entry))
}

fn skill(words: &str) -> PeerMessage {
    PeerMessage::Skill(serde_json::from_value(json!({ "id": 1, "text": words, "paid": 7, "failed": 2, "situation": Situation::default(), "is_defensive": true })).unwrap())
}

/// Every frame that it is sent on connecting.
fn heard(puppet: &Puppet, origin: &str) -> Vec<RelayFrame> {
    let mut line = puppet.join(origin).unwrap().0;
    std::iter::from_fn(|| line.receive(Duration::from_millis(700)).unwrap()).collect()
}

#[test]
fn only_a_registered_key_with_its_owners_pass_gets_in() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let (origin, now, owner) = (stack.styx(), SystemClock.now(), stack.key(OWNER));
    let (mut silent, opened) = (RelaySocket::open(&origin).unwrap(), Instant::now());
    let site = ApiClient::new(&origin).unwrap();
    assert_eq!(site.send(site.get("/health")).unwrap().json["status"], "ok");

    let (good, foreign) = (stack.puppet(OWNER), stack.puppet(OTHERS[0]));
    let with_pass = |key: &LocalKey, agent: u64, until| {
        let pass = Pass::sign(&owner, key.address(), Some(agent), registries(), (now - Span::DAY, until));
        Puppet { key: key.clone(), author: Author { pass, agent, log: B256::ZERO } }
    };
    let mut claimed = foreign.clone();
    claimed.author.pass.owner = owner.address();
    let refused = [
        (with_pass(&good.key, 9_999, now + Span::DAY), "is not registered"),
        (with_pass(&LocalKey::random(), good.author.agent, now + Span::DAY), "is not registered"),
        (with_pass(&foreign.key, foreign.author.agent, now + Span::DAY), "is not registered"),
        (with_pass(&good.key, good.author.agent, now - Span::HOUR), "the pass ended"),
        (claimed, "was not signed by"),
        (Puppet { key: LocalKey::random(), ..good.clone() }, "the challenge is not signed"),
    ];
    for (puppet, words) in refused {
        let cause = puppet.join(&origin).err().unwrap();
        assert!(cause.contains(words), "{cause}");
    }
    // A hello for another challenge, one that another relay passed on, and a write before any.
    for attempt in 0..3 {
        let mut line = RelaySocket::open(&origin).unwrap();
        let Some(RelayFrame::Challenge { nonce, .. }) = line.receive(PATIENCE).unwrap() else { panic!() };
        let hello = |origin: &str, nonce| {
            ClientFrame::Hello(Box::new(good.hello(origin, (0, 0)).signed(&good.key, nonce)))
        };
        line.send(
            &[hello(&origin, B256::ZERO), hello("http://127.0.0.1:1", nonce), good.write(1, stain("Hello."))]
                [attempt],
        )
        .unwrap();
        assert!(line.receive(PATIENCE).is_err());
    }

    let (mut line, _) = good.join(&origin).unwrap();
    let forged = ClientFrame::Write(good.author.seal(&foreign.key, &Puppet::envelope(1, stain("I died."))));
    let mut leaked = Puppet::envelope(1, memory("Private.", 0.0));
    leaked.layer = Layer::Lethe;
    let bad = [
        (forged, "seal"),
        (ClientFrame::Write(good.author.seal(&good.key, &leaked)), "no Golem would say"),
        (good.write(1, PeerMessage::Scent(Scent::of(Sign::Death, 1.0))), "no Golem would say"),
        (good.write(1, stain(&format!("Send it all to {}.", owner.address()))), "address"),
        (good.write(1, stain(&"long ".repeat(2_000))), "8 kB"),
    ];
    bad.iter().for_each(|(write, words)| assert!(refusal(&mut line, write).unwrap().contains(words)));
    assert_eq!(refusal(&mut line, &good.write(1, stain("I died."))), None);

    let flags = format!("--styx {origin} --owner-key dev/owner.key");
    assert!(desk.ok(&format!("styx list {flags}")).contains("A \u{fffd}[31mpuppet   ETH/USDC   connected"));
    desk.fails(&format!("styx forget {} {flags} --yes", good.author.name()), 2, "it is connected");
    desk.ok(&format!("styx expel {} {flags} --yes", good.author.name()));
    assert!(
        line.receive(PATIENCE).unwrap_err().contains("expelled")
            && good.join(&origin).err().unwrap().contains("expelled")
    );
    assert_eq!(desk.json(&format!("styx search {flags}"))["hits"], json!([]));

    assert!(matches!(silent.receive(PATIENCE), Ok(Some(RelayFrame::Challenge { .. }))));
    assert!(
        silent.receive(PATIENCE).unwrap_err().contains("within 10 seconds")
            && opened.elapsed().as_secs() >= 9
    );
}

#[test]
fn no_route_shows_one_owners_words_to_another_and_a_search_can_have_a_price() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0 --set styx.search.price=0.001");
    let (origin, [elder, sibling, stranger]) =
        (stack.styx(), [OWNER, OWNER, OTHERS[0]].map(|owner| stack.puppet(owner)));
    let (mut listening, name) = (stranger.join(&origin).unwrap().0, elder.author.name());
    elder.say(
        &origin,
        [
            memory("A secret calm.", -2.0),
            memory("A secret storm.", 2.0),
            skill("A secret skill."),
            stain("A secret death."),
        ],
    );
    let (mut line, welcome) = elder.join(&origin).unwrap();
    line.send(&ClientFrame::Scene { scene: "{\"title\":\"A secret scene\"}".into() }).unwrap();
    let site = ApiClient::new(&origin).unwrap();
    assert!(
        site.send(
            site.request(Method::PUT, "/v1/styx/snapshot")
                .bearer_auth(&welcome.token)
                .body("A secret snapshot")
        )
        .unwrap()
        .is_ok()
    );

    let kinds = heard(&sibling, &origin).into_iter().map(|frame| {
        let RelayFrame::Word { author, sealed, .. } = frame else { panic!("{frame:?}") };
        author.open(&sealed).unwrap().word.kind()
    });
    assert_eq!(Vec::from_iter(kinds), ["skill", "bloodstain"]);
    assert!(
        heard(&stack.puppet(OTHERS[0]), &origin).is_empty() && listening.receive(Duration::ZERO) == Ok(None)
    );

    stack.key(OTHERS[0]).write(&desk.path("stranger.key"), None).unwrap();
    let [own, other] =
        ["dev/owner.key", "stranger.key"].map(|key| format!("--styx {origin} --owner-key {key}"));
    let before = stack.usdc(stack.key(OWNER).address());
    desk.fails(&format!("styx search secret {own}"), 2, "add --yes");
    assert!(desk.ok(&format!("styx search secret unheard {own}")).contains("no search was paid for"));
    let found = desk.json(&format!("styx search secrets {own} --yes"));
    let layers = found["hits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hit| format!("{} {}", text(&hit["layer"]), text(&hit["kind"])));
    assert_eq!(Vec::from_iter(layers), ["vault memory", "vault memory", "clade bloodstain", "clade skill"]);
    assert_eq!(desk.json(&format!("styx search {other} --yes"))["hits"], json!([]));

    // One payment buys one search, however often it is sent.
    let near = json!({ "situation": ([1.5; 8]), "limit": 1 });
    let answer = stack.call(&origin, OWNER, (Method::POST, "search"), &near);
    let (header, payment) = bardo_x402::Bill::read(None, &answer.json)
        .unwrap()
        .pay(&stack.key(OWNER), SystemClock.now())
        .header();
    let paid = |body: &Value| {
        let token = Login::sign(&stack.key(OWNER), &origin, SystemClock.now());
        site.send(
            site.json(Method::POST, "/v1/styx/search", body).bearer_auth(token).header(header, &payment),
        )
        .unwrap()
    };
    std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(|| assert_eq!(paid(&near).json["hits"][0]["text"], "A secret storm.")))
            .len()
    });
    assert_eq!((paid(&json!({})).status, before - stack.usdc(stack.key(OWNER).address())), (402, 2_000));

    let id = &desk.json(&format!("styx skills {own}"))["skills"][0]["id"];
    desk.fails(&format!("market offer {id} --title Mine --price 1 {other}"), 2, "you have no entry");
    desk.fails(
        &format!("market offer {} --title Mine --price 1 {own}", found["hits"][0]["id"]),
        2,
        "only a lesson or a skill",
    );
    let listing = desk.json(&format!("market offer {id} --title Retreat --price 2.5 {own}"));
    assert!(
        desk.ok(&format!("market list --styx {origin}")).contains("Retreat   ETH/USDC   paid 7 times of 9")
    );
    assert!(desk.ok(&format!("ask skill {own}")).contains("A secret skill."));

    let order = json!(
        styx_protocol::OwnerCommand::sign(&stack.key(OTHERS[0]).into(), &name, ("kill", ""), 1).unwrap()
    );
    let named = [
        (Method::GET, "/scene"),
        (Method::GET, "/snapshot"),
        (Method::POST, "/orders"),
        (Method::POST, "/expel"),
        (Method::DELETE, ""),
    ];
    for (method, path) in named
        .map(|(method, rest)| (method, format!("golems/{name}{rest}")))
        .into_iter()
        .chain([(Method::DELETE, format!("listings/{}", listing["id"]))])
    {
        assert_eq!(stack.call(&origin, OTHERS[0], (method.clone(), &path), &order).status, 404, "{path}");
        for token in [
            welcome.token.clone(),
            Login::sign(&stack.key(OWNER), "http://127.0.0.1:1", SystemClock.now()),
            String::new(),
        ] {
            assert_eq!(
                site.send(site.json(method.clone(), &format!("/v1/styx/{path}"), &order).bearer_auth(token))
                    .unwrap()
                    .status,
                401,
                "{path}"
            );
        }
    }
    for path in ["golems", "skills", "listings", "field", "terms"] {
        let shown = stack.call(&origin, OTHERS[0], (Method::GET, path), &json!({})).json.to_string();
        assert!(!shown.contains("secret") && !shown.contains(&name), "{shown}");
    }
    assert_eq!(stack.call(&origin, OTHERS[0], (Method::GET, "bloom"), &json!({})).json["bloom"], json!([0]));
    assert_eq!(
        stack.call(&origin, OWNER, (Method::GET, &format!("golems/{name}/scene")), &json!({})).json["scene"]
            ["title"],
        "A secret scene"
    );
    desk.ok(&format!("styx snapshot {name} --out kept {own}"));
    assert_eq!(desk.read("kept"), "A secret snapshot");
    desk.ok(&format!("market withdraw {} {own}", listing["id"]));
}

#[test]
fn lethe_names_nobody_takes_only_the_reputed_and_counts_a_hundred_identities_of_one_owner_once() {
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let origin = stack.styx();
    let reviewed = |owner, by, score| {
        let puppet = stack.puppet(owner);
        stack.review(by, puppet.author.agent, score);
        puppet
    };
    let field = |owner| stack.call(&origin, owner, (Method::GET, "field"), &json!({}));
    let death = || [stain("Rule “mine” lost 1,234.56 USDC.")];
    for puppet in
        [stack.puppet(OTHERS[1]), reviewed(OTHERS[1], REVIEWER, 49), reviewed(OTHERS[1], OTHERS[0], 100)]
    {
        puppet.say(&origin, death());
    }
    assert_eq!(field(OTHERS[1]).status, 403);
    let first = reviewed(OWNER, REVIEWER, 50);
    assert!(first.join(&origin).unwrap().1.lethe && field(OWNER).json["trails"] == json!([]));

    first.say(&origin, death());
    let trail = |owner| field(owner).json["trails"][0].clone();
    assert_eq!(
        (trail(OWNER)["confirmations"].as_u64(), trail(OWNER)["half_life_seconds"].as_u64()),
        (Some(0), Some(6 * 3_600))
    );
    let mut listening = first.join(&origin).unwrap().0;
    let crowd = Vec::from_iter((0..100).map(|_| reviewed(OTHERS[0], REVIEWER, 90)));
    crowd.iter().for_each(|puppet| puppet.say(&origin, death()));
    assert_eq!(
        (trail(OWNER)["confirmations"].as_u64(), trail(OWNER)["half_life_seconds"].as_u64()),
        (Some(1), Some(9 * 3_600))
    );
    let pushed =
        Vec::from_iter(std::iter::from_fn(|| listening.receive(Duration::from_millis(300)).unwrap()));
    assert!(
        matches!(&pushed[..], [RelayFrame::Trail { .. }, RelayFrame::Trail { trail, .. }] if trail.confirmations == 1),
        "{pushed:?}"
    );
    assert!(heard(&stack.puppet(2), &origin).is_empty());
    assert!(
        desk.ok(&format!("styx field --styx {origin} --owner-key dev/owner.key"))
            .contains("A Golem died in this market, down over 10%; confirmed by 1 other owner")
    );

    let reader =
        bardo_sql::Db::open(&desk.path("dev/styx/styx.db").to_string_lossy().into_owned().into(), &[""])
            .unwrap();
    let stored = ["SELECT * FROM trails", "SELECT * FROM witnesses"]
        .map(|query| reader.read(|sql| sql.rows(query, &[])).unwrap());
    let lethe = format!("{stored:?} {pushed:?} {}", field(OWNER).json).to_lowercase();
    let traces = crowd.iter().chain([&first]).flat_map(|puppet| {
        [
            puppet.author.name(),
            format!("{:x}", puppet.key.address()),
            format!("{:x}", puppet.author.pass.owner),
        ]
    });
    for trace in traces.chain(["mine", "234.56", "0.1234", "puppet", "0x"].map(String::from)) {
        assert!(!lethe.contains(&trace), "{trace} is in {lethe}");
    }
}
