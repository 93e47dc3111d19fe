//! Ways into a protected server, against an authorization server that each test starts on loopback.

use serde_json::Value;

use crate::common::{Folder, Listening, Outcome, Run, faulty, protected, quote, side_by_side};

const SECRET_VARIABLE: &str = "MCP_AUDIT_OAUTH_CLIENT_SECRET";
const SECRET: &str = "robot's s3cret&";
const ROBOT: &str = "--oauth-client-id robot";

struct Site {
    server: Listening,
    folder: Folder,
}

impl Site {
    fn start(flags: &str) -> Self {
        let folder = Folder::new();
        Self { server: Listening::start(&protected(&format!("{flags} --log {}", quote(&folder.path("log"))))), folder }
    }

    /// The secret and a browser are at hand; the flags say whether either is used.
    fn equip(run: Run) -> Run {
        run.env(SECRET_VARIABLE, SECRET).env("BROWSER", &protected("--browse"))
    }

    fn audit(&self, flags: &str) -> Run {
        Self::equip(Run::audit(&self.server.url).flags(flags))
    }

    fn call(&self, flags: &str) -> Run {
        Self::equip(Run::bare("call get_quota {} --server").arg(&self.server.url).flags(flags))
    }

    fn logged(&self, kind: &str) -> Vec<String> {
        let log = self.folder.read("log");
        log.lines().filter_map(|line| Some(line.strip_prefix(kind)?.strip_prefix(' ')?.to_owned())).collect()
    }

    fn was_asked(&self, path: &str) -> bool {
        self.logged("request").iter().any(|asked| asked == path)
    }

    #[track_caller]
    fn assert_nothing_leaked(&self, outcome: &Outcome) {
        let arguments = self.logged("argument").concat();
        let issued = ["access", "refresh", "code", "verifier"].into_iter().flat_map(|kind| self.logged(kind));
        for secret in issued.chain(["s3cret".to_owned()]) {
            assert!(!outcome.mentions(&secret) && !arguments.contains(&secret), "{secret} leaked: {outcome}");
        }
    }
}

#[test]
fn client_credentials_are_fetched_again_when_the_token_expires() {
    let site = Site::start("--token-uses 30");
    let outcome = site.audit(ROBOT).flags("--cases 80").exits(0);
    outcome.complains("from the issuer http://127.0.0.1:");
    assert_eq!(outcome.report().tools_that_are("audited"), ["get_quota", "get_session"]);
    let grants = site.logged("grant");
    assert!(grants.len() > 2 && grants.iter().all(|grant| grant == "client_credentials"), "{grants:?}");
    assert_eq!(site.logged("scope")[0], "tools:read");
    site.assert_nothing_leaked(&outcome);
}

#[test]
fn the_browser_flow_registers_logs_in_once_and_refreshes() {
    let site = Site::start("--token-uses 30 --fault leaky-tool");
    let outcome = site.audit("--oauth --cases 80").exits(0);
    outcome.complains("/authorize?response_type=code").prints("no quota row for [redacted]");
    let grants = site.logged("grant");
    assert!(site.was_asked("/register") && grants[0] == "authorization_code", "{grants:?}");
    assert!(grants.len() > 2 && grants[1..].iter().all(|grant| grant == "refresh_token"), "{grants:?}");
    assert_eq!(site.logged("scope"), ["tools:read offline_access"]);
    site.assert_nothing_leaked(&outcome);
}

#[test]
fn a_token_whose_time_is_up_is_renewed_without_a_401() {
    let site = Site::start("--fault short-life");
    site.call("--oauth").exits(0);
    assert_eq!(site.logged("grant")[..2], ["authorization_code", "refresh_token"]);
}

#[test]
fn a_finding_repeats_and_replays_through_the_same_way_in() {
    let site = Site::start("--fault leaky-tool");
    let outcome = site.audit(ROBOT).flags("--cases 10 --oauth-client-secret").arg(SECRET).exits(0);
    site.assert_nothing_leaked(&outcome);
    let pasted = Site::equip(Run::program("sh").arg("-c").arg(outcome.repeat_commands()[0])).exits(1);
    site.assert_nothing_leaked(pasted.prints("internal-error"));
    let report = site.folder.write("report.json", &outcome.json);
    let replay = Run::bare("replay").arg(&report).arg("--server").arg(&site.server.url).flags("--oauth");
    site.assert_nothing_leaked(Site::equip(replay).exits(1).prints("still failing"));
}

#[test]
fn a_given_client_is_not_registered_and_a_given_scope_wins() {
    for client in ["desktop", "robot"] {
        let site = Site::start("");
        site.call("--oauth --oauth-scope tools:write --oauth-client-id").arg(client).exits(0).prints("100 calls left");
        assert!(!site.was_asked("/register"));
        assert_eq!(site.logged("scope"), ["tools:write"]);
    }
}

#[test]
fn every_kind_of_discovery_leads_in() {
    for flags in [
        "--fault no-pointer --fault no-scope",
        "--fault foreign-pointer",
        "--own-issuer --fault no-pointer --fault no-metadata",
        "--own-issuer --fault no-pointer --fault no-metadata --fault no-issuer-metadata",
    ] {
        let site = Site::start(flags);
        for way in ["--oauth", ROBOT] {
            site.call(way).exits(0).prints("100 calls left");
        }
    }
}

#[test]
fn no_login_starts_unless_it_is_asked_for() {
    let site = Site::start("");
    site.audit("").exits(3).complains("--oauth").complains("--oauth-client-id").complains("-H");
    assert_eq!(site.logged("request"), [""; 0]);
}

#[test]
fn metadata_on_another_origin_is_not_fetched() {
    let site = Site::start("--fault foreign-pointer --fault no-metadata");
    site.call(ROBOT).exits(3).complains("another origin").complains("--oauth-issuer");
    assert_eq!(site.logged("request"), [""; 0]);
}

#[test]
fn a_pinned_issuer_is_the_only_one_that_gets_the_secret() {
    let site = Site::start("");
    let pinned = |issuer: &str| site.call(ROBOT).arg("--oauth-issuer").arg(issuer);
    let refused = pinned(&site.server.url).exits(3);
    assert_eq!(site.logged("request"), [""; 0]);
    let named = refused.stderr.split("the server names ").nth(1).and_then(|rest| rest.lines().next());
    pinned(named.unwrap()).exits(0);
}

#[test]
fn a_login_that_cannot_succeed_exits_3_with_advice() {
    // The last column says whether the token endpoint may be asked.
    for (fault, flags, said, advice, may_ask) in [
        ("", "--oauth-client-id robot --oauth-client-secret wrong-s3cret", "invalid_client", "the secret", true),
        ("", "--oauth-client-id robot --oauth-scope admin", "invalid_scope", "--oauth-scope", true),
        ("silent-issuer", "--oauth-client-id robot --startup-timeout 2s", "did not answer", "running", true),
        ("denies", "--oauth", "access_denied", "approve", false),
        ("wrong-state", "--oauth --oauth-timeout 1s", "not finished in 1s", "--oauth-timeout", false),
        ("wrong-iss", "--oauth", "another issuer", "not used", false),
        ("no-registration", "--oauth", "could not register", "--oauth-client-id", false),
        ("plain-pkce", "--oauth", "S256", "-H", false),
        ("app-endpoint", "--oauth", "app://login", "-H", false),
        ("garbled-metadata", ROBOT, "not a JSON object", "-H", false),
        ("no-resource", ROBOT, "resource field", "-H", false),
        ("other-resource", ROBOT, "mismatch", "-H", false),
        ("no-issuers", ROBOT, "authorization_servers", "-H", false),
        ("no-issuer-metadata", ROBOT, "publishes none", "-H", false),
        ("misnamed-issuer", ROBOT, "issuer mismatch", "-H", false),
    ] {
        let site = Site::start(&if fault.is_empty() { String::new() } else { format!("--fault {fault}") });
        let outcome = site.audit(flags).exits(3);
        site.assert_nothing_leaked(outcome.complains(said).complains(advice));
        assert!(may_ask || !site.was_asked("/token"), "{fault}: {outcome}");
    }
}

#[test]
fn a_token_that_cannot_be_renewed_is_not_blamed_on_the_server() {
    let site = Site::start("--token-uses 30 --fault no-renewal");
    let outcome = site.audit("--oauth --cases 80 --ignore server-info").exits(3);
    outcome.complains("could not be renewed").report().assert_clean();
    site.assert_nothing_leaked(&outcome);
}

#[test]
fn an_open_server_needs_no_login() {
    let server = Listening::start(&faulty("--transport http"));
    Site::equip(Run::audit(&server.url)).flags("--oauth").exits(3).complains("no sign of OAuth");
}

#[test]
fn flags_that_make_no_sense_exit_2() {
    let site = Site::start("");
    for (flags, said) in [
        (ROBOT, SECRET_VARIABLE),
        ("--oauth-scope a", "--oauth"),
        ("--oauth-client-secret s3cret", "--oauth-client-id"),
        ("--oauth --oauth-issuer login", "give a URL"),
        ("--oauth -H 'Authorization: Bearer s3cret'", "not both"),
    ] {
        site.assert_nothing_leaked(Run::audit(&site.server.url).flags(flags).exits(2).complains(said));
    }
    Run::audit(&faulty("")).flags("--oauth").exits(2).complains("need a URL");
}

const CHECKS: [&str; 4] = ["auth-401", "auth-discovery", "auth-metadata", "auth-scope"];
const KEY: &str = "-H 'Authorization: Bearer open-sesame'";

fn document(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.json).unwrap_or_else(|_| panic!("no report: {outcome}"))
}

fn checks(outcome: &Outcome) -> Vec<Value> {
    document(outcome)["sections"]["conformance"]["checks"].as_array().unwrap().clone()
}

/// The first letter of each status, in the order of [`CHECKS`]: passed, failed or not applicable.
fn statuses(outcome: &Outcome) -> String {
    let checks = checks(outcome);
    let status = |id| checks.iter().find(|check| check["id"] == id).unwrap()["status"].as_str().unwrap();
    CHECKS.map(|id| &status(id)[..1]).concat()
}

#[test]
fn each_check_fails_on_its_fault_and_passes_on_its_twin() {
    let rows = [
        ("", KEY, "pppp"),
        ("", ROBOT, "pppp"),
        ("--lazy", KEY, "pppp"),
        ("--fault forbids-anonymous", KEY, "fppp"),
        ("--fault accepts-any-token", KEY, "fppp"),
        ("--fault chokes-on-bad-token", KEY, "fppp"),
        ("--fault unguarded", "", "fppn"),
        ("--fault no-pointer", KEY, "pppp"),
        ("--fault no-pointer", "--oauth --protocol 2025-06-18", "pfpn"),
        ("--fault no-pointer --fault no-metadata --own-issuer", KEY, "pfnp"),
        ("--fault no-pointer --fault no-metadata --own-issuer", "--oauth --protocol 2025-03-26", "pnnn"),
        ("--fault no-metadata", KEY, "ppfp"),
        ("--fault garbled-metadata", KEY, "ppfp"),
        ("--fault no-resource", KEY, "ppfp"),
        ("--fault no-issuers", KEY, "ppfp"),
        ("--fault other-resource", KEY, "pppp"),
        ("--fault foreign-pointer --fault no-metadata", KEY, "ppnp"),
        ("--fault no-scope", KEY, "pppf"),
        ("--fault offline-scope", KEY, "pppf"),
        ("--fault offline-supported", KEY, "pppf"),
        ("--fault offline-scope", "--oauth --protocol 2025-11-25", "pppp"),
        // An API key, and no authentication.
        ("--fault no-pointer --fault no-metadata", KEY, "nnnn"),
        ("--fault unguarded --fault no-metadata", "", "nnnn"),
    ];
    side_by_side(rows, |(server, flags, expected)| {
        let site = Site::start(&format!("--token open-sesame {server}"));
        let outcome = site.audit(flags).flags("--cases 1 --threshold 0").exits(0);
        assert_eq!(statuses(&outcome), expected, "{server}: {outcome}");
        let report = outcome.report();
        let found: Vec<_> =
            report.faults().into_iter().map(|(rule, _)| rule).filter(|rule| CHECKS.contains(rule)).collect();
        let failed = CHECKS.into_iter().zip(expected.chars()).filter(|(_, status)| *status == 'f');
        assert_eq!(found, failed.map(|(id, _)| id).collect::<Vec<_>>(), "{server}: {outcome}");
    });
}

#[test]
fn a_login_leaves_no_other_check_short_of_a_token() {
    let site = Site::start("--token open-sesame");
    let [by_key, by_login] = [KEY, ROBOT].map(|way| {
        let checks = checks(&site.audit(way).flags("--cases 5").exits(0));
        checks.iter().map(|check| format!("{} {}", check["id"], check["status"])).collect::<Vec<_>>()
    });
    assert_eq!(by_key, by_login);
}

#[test]
fn without_credentials_the_checks_that_can_run_are_reported() {
    for (server, expected) in [
        ("", "pppp"),
        ("--lazy", "pppp"),
        ("--fault no-issuers", "ppfp"),
        ("--fault forbids-anonymous", "fppp"),
        ("--fault no-pointer --fault no-metadata --own-issuer", "pnnn"),
        ("--fault no-pointer --fault no-metadata", "nnnn"),
    ] {
        let outcome = Site::start(server).audit("--threshold 95").exits(3);
        outcome.prints("auth-discovery").prints("Not scored").complains("--oauth-client-id");
        assert_eq!(statuses(&outcome), expected, "{server}: {outcome}");
        assert!(!outcome.mentions("/100"), "{outcome}");
        let report = document(&outcome);
        assert!(report["score"].is_null() && report["grade"].is_null() && report["tested_nothing"] == true, "{report}");
        assert_eq!(report["findings"].as_array().unwrap().len(), expected.matches('f').count(), "{outcome}");
        for check in checks(&outcome).iter().filter(|check| !CHECKS.iter().any(|id| check["id"] == *id)) {
            assert!(check["status"] == "not-applicable" && check["reason"] == "it needs credentials", "{check}");
        }
    }
}
