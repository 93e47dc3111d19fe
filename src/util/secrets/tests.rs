use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use super::*;

fn of_settings(settings: &[(&str, &str)]) -> Secrets {
    let secrets = Secrets::default();
    settings.iter().for_each(|(name, value)| secrets.add_setting(name, value));
    secrets
}

#[test]
fn a_credential_is_found_by_where_it_stands() {
    for (value, secret) in [
        (r#"{"Authorization":"Bearer tok-Zq81"}"#, "tok-Zq81"),
        (r#"{"db": [{"url": "redis://:Zq81xw@cache"}]}"#, "Zq81xw"),
        ("{'api_key': 'Zq81xw'}", "Zq81xw"),
        ("mongodb://u:Zq81xw@a:1,b:2/db", "Zq81xw"),
        ("postgres://u:Zq#81/x?w@db/shop?app=a@b", "Zq#81/x?w"),
        ("http://web:80/ redis://u:Zq81xw@db", "Zq81xw"),
        ("postgres://u:Zq@81xw@db", "Zq@81xw"),
        ("postgres://u:Zq%2081xw@db/shop", "Zq 81xw"),
        ("https://Zq81xw@git.test/repo", "Zq81xw"),
        ("https://mcp.test/s/a1b2c3d4e5f6a7b8c9/mcp", "a1b2c3d4e5f6a7b8c9"),
        ("Server=x;Password=Zq 81&xw;", "Zq 81&xw"),
        ("Driver=x; Pwd={Zq;81xw}; Uid=me", "Zq;81xw"),
        ("host=db password='Zq 81xw' user=me", "Zq 81xw"),
        ("cache:6379,password=Zq81xw,ssl=True", "Zq81xw"),
        ("jdbc:postgresql://db/shop?user=me&password=Zq81%21xw&ssl=true", "Zq81!xw"),
        ("jdbc:oracle:thin:me/Zq81xw@db:1521", "Zq81xw"),
        ("me:Zq81xw@tcp(db:3306)/shop", "Zq81xw"),
        ("API_KEY=Zq81xw", "Zq81xw"),
        ("X-Api-Key:Zq81xw", "Zq81xw"),
        ("Authorization: Basic bWU6WnE4MXh3", "Zq81xw"),
        ("sk_live_4eC39HqLyjWDarjtT1", "sk_live_4eC39HqLyjWDarjtT1"),
    ] {
        let secrets = of_settings(&[("SETTING", value)]);
        assert_eq!(secrets.redact(&format!("got {secret} from me")), "got [redacted] from me", "{value}");
    }
}

#[test]
fn a_short_value_is_masked_under_a_plainly_secret_name() {
    let secrets = of_settings(&[("API_KEY", "k-12345"), ("GH_TOKEN", "short"), ("DB_PASS", "4821")]);
    assert_eq!(secrets.redact(r"k-12345\nshort 4821"), r"[redacted]\n[redacted] [redacted]");
    assert_eq!(secrets.redact("shorten 148210"), "shorten 148210");
}

#[test]
fn ordinary_settings_are_not_masked() {
    let settings = [
        ("PORT", "3000"),
        ("NODE_ENV", "production"),
        ("USE_TOKEN", "true"),
        ("MAX_TOKENS", "4096"),
        ("SORT_KEY", "name"),
        ("PROJECT_KEY", "SHOP"),
        ("AUTH_MODE", "anonymous"),
        ("TOKEN_URL", "https://login.test:8443/@me/token?to=a@b.test"),
        ("KEYBOARD", "dvorak-left"),
        ("PWD", "/home/project"),
        ("KEY_FILE", "{{fixture}}/key"),
        ("MODEL", "large-3-5-20241022"),
        ("PROJECT_ID", "a1b2c3d4e5f6a7b8c9"),
        ("DATABASE_URL", "postgres://reader@db:5432/shop"),
        ("APP", "auth:application"),
    ];
    let text = format!("{settings:?}");
    assert_eq!(of_settings(&settings).redact(&text), text);
}

#[test]
fn a_stock_password_is_masked_only_where_it_is_one() {
    let secrets = of_settings(&[("DB_PASSWORD", "postgres"), ("URL", "mysql://me:x@db")]);
    assert_eq!(
        secrets.redact("postgres://me:postgres@db DB_PASSWORD=postgres x me:x@db"),
        "postgres://me:[redacted]@db DB_PASSWORD=[redacted] x me:[redacted]@db"
    );
}

#[test]
fn encoded_secrets_are_masked() {
    let secret = "pä\"s/s <w>~?9";
    let secrets = of_settings(&[("DB_PASSWORD", secret)]);
    let mut spellings = Vec::from(
        [
            r#"pä\"s/s <w>~?9"#,
            r#"pä\\\"s/s <w>~?9"#,
            r#"p\u00e4\"s/s <w>~?9"#,
            r#"pä\"s/s \u003cw\u003e~?9"#,
            "p%C3%A4%22s%2Fs%20%3Cw%3E~%3F9",
            "p%c3%a4%22s%2fs+%3cw%3e%7e%3f9",
        ]
        .map(str::to_owned),
    );
    spellings.push(crate::util::text::hex(secret.as_bytes()).to_uppercase());
    for login in ["", "a:", "me:", "you:"].map(|user| format!("{user}{secret}")) {
        spellings.extend([STANDARD.encode(&login), URL_SAFE.encode(&login)]);
    }
    for spelling in spellings {
        assert_eq!(secrets.redact(&format!("Basic {spelling}.")), "Basic [redacted].", "{spelling}");
    }
}

#[test]
fn what_is_left_of_a_cut_secret_is_masked() {
    let secrets = of_settings(&[("DB_PASSWORD", "pa\"ss  word-9"), ("TOKEN", "t_4eC39HqLyjWDarjtT1zdp7")]);
    assert_eq!(secrets.redact("got pa\"ss w… and more… t_4eC..."), "got [redacted]… and more… [redacted]...");
    assert_eq!(secrets.redact("yjWDarjtT1zdp7 is its end"), "[redacted] is its end");
}

#[test]
fn a_secret_added_later_reaches_every_clone() {
    let secrets = Secrets::default();
    let earlier = secrets.clone();
    assert_eq!(earlier.redact("renewed"), "renewed");
    secrets.add_credential("renewed");
    assert_eq!(earlier.redact("renewed"), MASK);
}

#[test]
fn a_plain_credential_is_masked_though_it_was_never_given() {
    let text = r#"no route to pg://me:Zq81xw@db/x with {"api_key": "4eC39HqLyjWDarjtT1"}; password: required"#;
    let masked = r#"no route to pg://me:[redacted]@db/x with {"api_key": "[redacted]"}; password: required"#;
    assert_eq!([text, masked].map(mask_unknown), [masked; 2]);
}

#[test]
fn env_files_are_read_from_the_script_up_to_the_root_of_its_project() {
    let home = tempfile::tempdir().unwrap();
    for (path, text) in [
        (".env", "TOKEN=outside-1"),
        ("project/.git/HEAD", ""),
        ("project/.env", "\u{feff}TOKEN=\"root-1\"\r\nPORT=3000\r\nexport PASSWORD=two words$1 # mine\r\n"),
        ("project/.env.example", "TOKEN=your-token"),
        ("project/app/.env.local", "KEY=\"first-line\nsecond-line\""),
        ("project/app/dist/main.js", ""),
        ("elsewhere/keys", "TOKEN=named-1"),
    ] {
        write(&home.path().join(path), text);
    }
    std::fs::write(home.path().join("project/.env.old"), b"# caf\xe9\nTOKEN=latin-1").unwrap();
    let secrets = Secrets::default();
    secrets.add_env_files(&home.path().join("elsewhere"), ["--env-file=keys", "../project/app/dist/main.js"]);
    assert_eq!(secrets.redact("root-1,two words$1,second-line,named-1,latin-1"), [MASK; 5].join(","));
    assert!(!secrets.appear_in("outside-1 3000 your-token"));
}

fn write(path: &std::path::Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

#[test]
fn only_a_plainly_harmless_variable_keeps_its_value() {
    let secrets = Secrets::default();
    let written = |(name, value)| Piece::join(&Variables::new(&secrets).of_variable(name, value));
    let harmless = [("PORT", "3000"), ("NODE_ENV", "production"), ("DEBUG", "true"), ("DB", "{{fixture}}/a.db")];
    assert_eq!(harmless.map(written), harmless.map(|(_, value)| value));
    let ambiguous = [("MAGIC", "opensesame"), ("PIN", "4821"), ("DB_PIN", "4821"), ("a.b", "x y")];
    assert_eq!(ambiguous.map(written), ["${MAGIC}", "${PIN}", "${DB_PIN}", "${a_b}"]);
}
