//! What a name, or the look of a value, says about whether it is secret.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::placeholders::FIXTURE;
use crate::util::text::{pattern, words};

/// The name's words in lower case, without the number in `API_KEY_2`.
fn spaced(name: &str) -> String {
    words(name).join(" ").trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ').to_owned()
}

/// Whether a variable, flag, header or query parameter of this name may hold a credential.
pub fn looks_secret(name: &str) -> bool {
    static WORD: LazyLock<Regex> = pattern!(
        r"(?-u)\b(\w*(token|secret|password|passwd|apikey|credential)s?|keys?|pass|passphrase|passcode|pw|pat|creds|auth|authorization|bearer|cookie|dsn|jwt|sig|signature|salt|private|webhook)\d*\b| pwd$"
    );
    WORD.is_match(&spaced(name))
}

/// Whether the name leaves no doubt, so that even a short value is a credential.
pub(super) fn is_plainly_secret(name: &str) -> bool {
    static ENDING: LazyLock<Regex> = pattern!(
        r"(?-u)(token|secret|password|passwd|apikey|\b(key|pass|passphrase|passcode|pw|pat|credentials?|authorization|pin)| pwd)$"
    );
    static OTHER_SENSE: LazyLock<Regex> = pattern!(
        r"(?-u)\b(sort|primary|foreign|partition|cache|public|max|min|use|no|require|enable|disable|allow) (key|token)$"
    );
    let name = spaced(name);
    ENDING.is_match(&name) && !OTHER_SENSE.is_match(&name)
}

/// Whether it is a key to look something up by, as in `PROJECT_KEY=SHOP`.
pub(super) fn is_lookup_key(name: &str, value: &str) -> bool {
    let name = spaced(name);
    name.ends_with("key")
        && !["api", "access", "secret", "private", "auth"].iter().any(|word| name.contains(word))
        && value.chars().all(char::is_alphabetic)
}

/// Whether it names a setting, as `AUTH_MODE` and `TOKEN_URL` do, and not a credential.
pub(super) fn names_setting(name: &str) -> bool {
    static ENDING: LazyLock<Regex> = pattern!(
        r"(?-u)\b(url|uri|endpoint|host|port|domain|file|path|dir|sock|mode|env|level|type|method|format|algorithm|provider|issuer|audience|scopes?|region|locale|lang|tz|timezone|transport|model|name|timeout|ttl|limit|enabled)$"
    );
    let name = spaced(name);
    ENDING.is_match(&name) && !name.contains("webhook") && !name.contains("secret")
}

/// Whether it names something that looks random and is public.
pub(super) fn identifies(name: &str) -> bool {
    static ENDING: LazyLock<Regex> = pattern!(r"(?-u)\b(id|sha|commit|rev|ref|version|digest|address)$");
    ENDING.is_match(&spaced(name))
}

/// Whether the value is one word with a long mix of letters and digits, as generated keys are.
pub(super) fn looks_random(value: &str) -> bool {
    let is_path = value.starts_with(['/', '.', '~', '-']) || (value.contains('/') && value.contains('.'));
    !is_path
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-+/=.~".contains(c))
        && random_parts(value).next().is_some()
}

pub(super) fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| {
        let turns = part.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        part.len() >= 16 && turns.count() >= 3
    })
}

/// A switch, an absent value, or a reference to a value that is elsewhere.
pub(super) fn is_no_value(value: &str) -> bool {
    static NONE: LazyLock<Regex> = pattern!(
        r"(?-u)^((?i:true|false|yes|no|on|off|none|null|undefined|enabled|disabled|required|optional)|[01]?|\$[A-Z_]+|\$\{[\w:]+\})$"
    );
    NONE.is_match(value) || value.contains(FIXTURE) || value == super::MASK
}

/// A word that stands in for a password in development, and that a report also uses in its own sense.
pub(super) fn is_stock_word(value: &str) -> bool {
    static STOCK: LazyLock<Regex> = pattern!(
        r"(?i-u)^(pass|password|secret|token|test|testing|demo|dummy|example|sample|default|local|localhost|admin|root|user|guest|postgres|mysql|redis|mongo|neo4j|ollama|dev|development|staging|production|debug|info|warn|warning|error|fixture|decoy|redacted)$"
    );
    STOCK.is_match(value)
}
