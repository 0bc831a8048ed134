//! Payments through endpoints with no logs or no past, and through a stand-in for Coinbase's facilitator.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use alloy_primitives::{Address, B256, Bytes, U256, hex};
use alloy_sol_types::SolCall;
use bardo_http::{Answer, ApiClient, Method};
use bardo_x402::{Bill, Payment, Quote};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_evm::{AddressBook, Clock, LocalKey, SignedAuthorization, SystemClock, Usdc};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use styx_protocol::Login;

use super::endpoint::{LimitedEndpoint, Limits};
use super::{BUY, HOUR, Operator, extension, order, text};
use crate::deploy_targets::guest::StandIn;
use crate::process::{Running, eventually};
use crate::stack::{Stack, abi};
use crate::{Desk, tokens};

/// The seed and the public key of the first example in RFC 8032.
const ED25519: [u8; 64] = hex!(
    "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"
    "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"
);
const P256_SEED: u8 = 5;

fn token() -> Usdc {
    Usdc::new(&AddressBook::of(84_532).unwrap())
}

fn use_endpoint(operator: &Operator, endpoint: &LimitedEndpoint, more: &str) {
    let (chain, settings) = (text(&operator.stack.about["rpc_url"]), operator.desk.read("compute.toml"));
    let settings = settings.replace(&chain, &endpoint.url());
    operator.desk.write("compute.toml", &format!("{settings}golems.rpc = '{chain}'\n{more}"));
}

fn deposit(stack: &Stack, to: Address, amount: u64) {
    let data = Bytes::from(abi::transferCall { to, amount: U256::from(amount) }.abi_encode());
    stack.send(&json!({ "from": stack.key(4).address(), "to": token().address, "data": data }));
}

#[track_caller]
fn assert_names_its_transaction(stack: &Stack, answer: &Answer) {
    let header = answer.header("payment-response").unwrap_or_else(|| panic!("{answer:?}"));
    let receipt: Value = serde_json::from_slice(&BASE64_STANDARD.decode(header).unwrap()).unwrap();
    assert_eq!(stack.ask("eth_getTransactionReceipt", json!([receipt["transaction"]]))["status"], "0x1");
}

/// A Styx whose searches have a price. The gateway takes payments with the same code.
struct PaidSearch {
    _process: Running,
    site: ApiClient,
    login: String,
    gas_payer: Value,
}

impl PaidSearch {
    fn start(desk: &Desk, stack: &Stack, endpoint: &LimitedEndpoint, settings: &str) -> Self {
        desk.write("styx.toml", &format!("search.price = 0.001\n{settings}"));
        let (process, about) = desk
            .serve(&format!("styx serve --config styx.toml --rpc {} --listen 127.0.0.1:0", endpoint.url()));
        let site = ApiClient::new(&text(&about["url"])).unwrap();
        let login = Login::sign(&stack.key(2), &site.origin(), SystemClock.now()).to_string();
        Self { _process: process, site, login, gas_payer: about["gas_payer"].clone() }
    }

    fn fund(&self, stack: &Stack) {
        stack.ask("anvil_setBalance", json!([self.gas_payer, "0xde0b6b3a7640000"]));
    }

    fn search(&self, payment: Option<&Payment>) -> Answer {
        let request = self.site.json(Method::POST, "/v1/styx/search", &json!({})).bearer_auth(&self.login);
        let headers = payment.map(Payment::header).into_iter();
        self.site.send(headers.fold(request, |request, (name, value)| request.header(name, value))).unwrap()
    }

    fn sign(&self, key: &LocalKey) -> Payment {
        let bill = self.search(None);
        Bill::read(bill.header(Quote::HEADER), &bill.json).unwrap().pay(key, SystemClock.now())
    }
}

fn pay_for_a_search(desk: &Desk, stack: &Stack, endpoint: &LimitedEndpoint, settings: &str) {
    let styx = PaidSearch::start(desk, stack, endpoint, &format!("chain.confirmations = 2\n{settings}"));
    styx.fund(stack);
    assert_names_its_transaction(stack, &styx.search(Some(&styx.sign(&stack.key(2)))));
}

#[test]
fn with_no_receipts_and_late_logs_a_smart_wallet_pays_twice_and_a_cancelled_payment_fails() {
    alloy_sol_types::sol! { function cancelAuthorization(address authorizer, bytes32 nonce, bytes signature); }
    const NO_RECEIPTS: [&str; 3] =
        ["eth_sendRawTransaction", "eth_getTransactionReceipt", "eth_getBlockReceipts"];
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let endpoint =
        LimitedEndpoint::start(&stack, Limits { refused_methods: &NO_RECEIPTS[1..], ..Limits::default() });
    let (styx, wallet) =
        (PaidSearch::start(&desk, &stack, &endpoint, "chain.confirmations = 1"), stack.key(3));
    let gas = || styx.site.send(styx.site.get("/ready")).unwrap().json["gas"].clone();
    eventually("its want of gas to show", || (gas() == "empty").then_some(()));
    styx.fund(&stack);
    // This code accepts any signature.
    stack.ask("anvil_setCode", json!([wallet.address(), "0x631626ba7e60e01b5f5260205ff3"]));
    stack.ask("evm_mine", json!([]));
    for _ in 0..2 {
        endpoint.limits().late_logs = 4;
        assert_names_its_transaction(&stack, &styx.search(Some(&styx.sign(&wallet))));
    }

    let payment = styx.sign(&wallet);
    endpoint.limits().refused_methods = &NO_RECEIPTS;
    assert!(styx.search(Some(&payment)).status >= 500);
    let nonce = payment.signed().authorization.nonce;
    let cancel = cancelAuthorizationCall { authorizer: wallet.address(), nonce, signature: Bytes::new() };
    let data = Bytes::from(cancel.abi_encode());
    stack.send(&json!({ "from": stack.key(4).address(), "to": token().address, "data": data }));
    let answer = styx.search(Some(&payment));
    assert!(answer.status == 402 && answer.complaint().contains("went to something else"), "{answer:?}");
}

#[test]
fn payments_refunds_and_deposits_are_booked_through_a_pruned_endpoint_with_no_logs() {
    let operator = Operator::new("pool.size = 0");
    let (stack, desk, key) = (&operator.stack, &operator.desk, operator.stack.key(3));
    let limits = Limits {
        refused_methods: &["eth_getLogs", "eth_getBlockReceipts"],
        first_block: 2,
        ..Limits::default()
    };
    let endpoint = LimitedEndpoint::start(stack, limits);
    use_endpoint(&operator, &endpoint, "");
    let (mut service, shop) = operator.serve(0);
    let (treasury, bought) = (shop.treasury(), shop.pay(&key, BUY, &order(1)));
    assert_names_its_transaction(stack, &bought);
    let name = text(&bought.json["name"]);
    shop.await_status(&name, "ready");

    // The service knows of no transaction for these two: a deposit is kept, and a payment for nothing is sent back.
    deposit(stack, treasury, 7);
    stack.send(
        &token().settlement_call(shop.sign(&key, BUY, &order(4)).signed()).to_json(stack.key(4).address()),
    );
    eventually("the refund", || (stack.usdc(treasury) == HOUR + 7).then_some(()));
    pay_for_a_search(desk, stack, &endpoint, "");

    // While the service is down, a payment that it had recorded lands with a deposit, and the endpoint prunes both.
    let (path, hour) = (extension(&name), json!({ "hours": 1 }));
    let (payment, login) = (shop.sign(&key, &path, &hour), shop.sign_in(&key));
    endpoint.limits().refused_methods = &["eth_getLogs", "eth_getBlockReceipts", "eth_sendRawTransaction"];
    std::thread::scope(|scope| {
        scope.spawn(|| shop.try_send(&path, &hour, &payment));
        eventually("its record", || shop.get(&format!("{BUY}/{name}"), &login)["payments"].get(1).map(drop));
        service.signal("KILL");
    });
    stack.send(&token().settlement_call(payment.signed()).to_json(stack.key(4).address()));
    deposit(stack, treasury, 9);
    let landed = stack.rpc.head().unwrap().number;
    eventually("two more blocks", || (stack.rpc.head().unwrap().number > landed + 2).then_some(()));
    *endpoint.limits() =
        Limits { refused_methods: &["eth_getLogs"], first_block: landed + 2, ..Limits::default() };
    let (mut service, shop) = operator.serve(0);
    eventually("the extension", || {
        shop.try_send(&path, &hour, &payment).filter(|answer| answer.status == 200)
    });
    assert!(desk.read("service.log").contains("booked from nonces and the balance"));
    desk.ok("compute backup --config compute.toml --out backup.gz");
    assert_names_its_transaction(stack, &shop.pay(&key, &path, &hour));
    assert_eq!(stack.usdc(treasury), 3 * HOUR + 16);

    // The backup lacks that last payment, and only the machine can say which receipt has it.
    service.signal("KILL");
    stack.ask("anvil_mine", json!([2]));
    let first_block = stack.rpc.head().unwrap().number;
    stack.ask("anvil_mine", json!([2]));
    *endpoint.limits() =
        Limits { refused_methods: &["eth_getLogs"], first_block, keeps_receipts: true, ..Limits::default() };
    desk.write("compute.toml", &format!("database = 'restored.db'\n{}", desk.read("compute.toml")));
    desk.ok("compute restore backup.gz --config compute.toml");
    let (_service, shop) = operator.serve(0);
    eventually("its recovery", || {
        desk.read("service.log").contains("recovered from its backup").then_some(())
    });
    assert_names_its_transaction(stack, &shop.pay(&key, &path, &hour));
}

/// Whether Coinbase would take this token for this request, by its SDK's `generateJwt`.
fn is_authorized(request: &tiny_http::Request, nonces: &mut BTreeSet<String>) -> Option<()> {
    let header =
        |name| Some(request.headers().iter().find(|header| header.field.equiv(name))?.value.to_string());
    let token = header("authorization")?.strip_prefix("Bearer ")?.to_owned();
    let about = jsonwebtoken::decode_header(&token).ok()?;
    let (key, algorithm) = match about.kid.as_deref()? {
        "edwards" => (DecodingKey::from_ed_der(&ED25519[32..]), Algorithm::EdDSA),
        "p256" => {
            let published = serde_json::from_value(tokens::key_set(P256_SEED)["keys"][0].clone()).unwrap();
            (DecodingKey::from_jwk(&published).unwrap(), Algorithm::ES256)
        }
        _ => return None,
    };
    let mut rules = Validation::new(algorithm);
    rules.set_issuer(&["cdp"]);
    rules.set_audience(&["cdp_service"]);
    let claims = jsonwebtoken::decode::<Value>(&token, &key, &rules).ok()?.claims;
    (claims["uris"] == json!([format!("{} {}{}", request.method(), header("host")?, request.url())])
        && claims["sub"] == about.kid?
        && claims["exp"].as_i64()? - claims["nbf"].as_i64()? <= 120
        && nonces.insert(about.nonce?))
    .then_some(())
}

/// It settles each payment, and its answer is then lost at a gateway.
fn coinbase(stack: &Stack, network: Arc<Mutex<&'static str>>) -> StandIn {
    let (chain, sender, mut nonces) = (stack.rpc.clone(), stack.key(1).address(), BTreeSet::new());
    StandIn::start(move |request, body| {
        let (status, answer) = match request.url().strip_prefix("/platform/v2/x402") {
            _ if is_authorized(&request, &mut nonces).is_none() => (
                401,
                json!({ "errorType": "unauthorized", "errorMessage": "The request is not properly authenticated." }),
            ),
            Some("/supported") => (
                200,
                json!({ "kinds": [{ "x402Version": 2, "scheme": "exact", "network": *network.lock().unwrap() }] }),
            ),
            Some("/settle") => {
                let signed: SignedAuthorization =
                    serde_json::from_value(body["paymentPayload"]["payload"].clone()).unwrap();
                let _ = chain.request::<B256>(
                    "eth_sendTransaction",
                    json!([token().settlement_call(&signed).to_json(sender)]),
                );
                (504, Value::Null)
            }
            _ => (404, Value::Null),
        };
        let _ =
            request.respond(tiny_http::Response::from_string(answer.to_string()).with_status_code(status));
    })
}

#[test]
fn coinbase_gets_a_token_for_each_request_and_a_payment_whose_answer_is_lost_still_counts() {
    let operator = Operator::new("pool.size = 0");
    let (stack, desk, key) = (&operator.stack, &operator.desk, operator.stack.key(3));
    let limits =
        Limits { refused_methods: &["eth_getBlockReceipts"], widest_logs: Some(10), ..Limits::default() };
    let (endpoint, network) = (LimitedEndpoint::start(stack, limits), Arc::new(Mutex::new("eip155:8453")));
    let facilitator = coinbase(stack, network.clone());
    let url = format!("facilitator.url = 'http://{}/platform/v2/x402'\n", facilitator.address());
    let secret = BASE64_STANDARD.encode(ED25519);
    use_endpoint(
        &operator,
        &endpoint,
        &format!("{url}facilitator.key_id = 'edwards'\nfacilitator.key_secret = '{secret}'"),
    );
    let serve = "compute serve --config compute.toml --listen 127.0.0.1:0";
    desk.fails(serve, 2, "settles no exact payments on eip155:84532");
    desk.fails(&format!("{serve} --set facilitator.key_id=another"), 2, "not properly authenticated");
    desk.fails(&format!("{serve} --set facilitator.key_secret=short"), 2, "as Coinbase gives it");
    *network.lock().unwrap() = "eip155:84532";

    let (_service, shop) = operator.serve(0);
    assert_names_its_transaction(stack, &shop.pay(&key, BUY, &order(1)));
    let stray: Payment = shop.sign(&key, BUY, &order(2));
    stack.send(&token().settlement_call(stray.signed()).to_json(stack.key(4).address()));
    eventually("the refund", || (stack.usdc(shop.treasury()) == HOUR).then_some(()));

    // Coinbase's key file writes a line break as `\n`, and so does an environment variable that is copied from it.
    let pem = p256::SecretKey::from_slice(&[P256_SEED; 32]).unwrap().to_sec1_pem(Default::default()).unwrap();
    let settings =
        format!("{url}facilitator.key_id = 'p256'\nfacilitator.key_secret = '{}'", pem.replace('\n', "\\n"));
    pay_for_a_search(desk, stack, &endpoint, &settings);
}

#[test]
fn a_payment_echoes_the_sellers_extensions() {
    let (desk, extensions) =
        (Desk::new(), json!({ "bazaar": { "info": { "input": { "type": "http" } }, "schema": {} } }));
    desk.write("owner.key", &B256::repeat_byte(7).to_string());
    let seller = StandIn::start(move |request, _| {
        let decode =
            |text: &str| serde_json::from_slice::<Value>(&BASE64_STANDARD.decode(text).unwrap()).unwrap();
        let mut challenge = decode(
            &Quote::new(token(), Address::repeat_byte(1), 50_000, request.url(), "An hour")
                .challenge("pay")
                .0,
        );
        challenge["extensions"] = extensions.clone();
        let payment = request.headers().iter().find(|header| header.field.equiv("payment-signature"));
        let status = match payment.map(|header| decode(header.value.as_str())) {
            _ if !request.url().ends_with("/extend") => 404,
            Some(payment) if payment["extensions"] == extensions => 200,
            _ => 402,
        };
        let body = json!({ "name": "sold", "expires_at": null, "added_seconds": 3_600, "payment": "echoed" });
        let header =
            tiny_http::Header::from_bytes(Quote::HEADER, BASE64_STANDARD.encode(challenge.to_string()))
                .unwrap();
        let _ = request.respond(
            tiny_http::Response::from_string(body.to_string()).with_status_code(status).with_header(header),
        );
    });
    let extend = format!(
        "extend golem-aaaaaaaaaaaaaaaa --hours 1 --yes --owner-key owner.key --compute http://{}",
        seller.address()
    );
    assert_eq!(desk.json(&extend)["payment"], "echoed");
}
