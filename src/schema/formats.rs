//! Strings for the `format` keyword.

use base64::Engine;

use super::random::Random;

/// How to write one format.
pub struct Format {
    names: &'static [&'static str],
    /// Valid values, the plainest first.
    pub valid: &'static [&'static str],
    /// Nearly valid values, which get past a careless check.
    pub near_misses: &'static [&'static str],
    /// Text to put before and after a run of letters, for a valid value of a given length.
    frame: Option<(&'static str, &'static str)>,
    random: Option<fn(&mut Random) -> String>,
}

impl Format {
    const NONE: Format = Format { names: &[], valid: &[], near_misses: &[], frame: None, random: None };

    pub fn named(name: &str) -> Option<&'static Format> {
        FORMATS.iter().find(|format| format.names.contains(&name))
    }

    pub fn random(&self, random: &mut Random) -> Option<String> {
        match (self.random, self.frame) {
            _ if random.one_in(5) => random.pick(self.valid).map(|text| (*text).to_owned()),
            (Some(draw), _) => Some(draw(random)),
            (None, Some((before, after))) => Some(format!("{before}{}{after}", word(random))),
            (None, None) => random.pick(self.valid).map(|text| (*text).to_owned()),
        }
    }

    pub fn of_length(&self, length: usize) -> Option<String> {
        let (before, after) = self.frame?;
        let letters = length.checked_sub(before.len() + after.len()).filter(|letters| *letters > 0)?;
        Some(format!("{before}{}{after}", "a".repeat(letters)))
    }
}

static FORMATS: &[Format] = &[
    Format {
        names: &["date"],
        valid: &["2024-01-15", "2024-02-29", "1970-01-01", "9999-12-31"],
        near_misses: &["2024-13-15", "2023-02-29", "2024-1-5"],
        random: Some(date),
        ..Format::NONE
    },
    Format {
        names: &["time"],
        valid: &["10:30:00Z", "23:59:59.999+14:00", "00:00:00-08:00"],
        near_misses: &["25:30:00Z", "10:61:00Z", "10:30"],
        random: Some(time),
        ..Format::NONE
    },
    Format {
        names: &["date-time", "datetime"],
        valid: &[
            "2024-01-15T10:30:00Z",
            "2024-02-29T23:59:59.999+14:00",
            "1970-01-01T00:00:00Z",
            "9999-12-31T23:59:59Z",
        ],
        near_misses: &["2024-13-15T10:30:00Z", "2024-01-15T10:30:00", "2023-02-29T10:30:00Z", "2024-01-15T25:30:00Z"],
        random: Some(|random| format!("{}T{}", date(random), time(random))),
        ..Format::NONE
    },
    Format {
        names: &["duration"],
        valid: &["PT1S", "PT0S", "P1D", "P1Y2M3DT4H5M6S"],
        near_misses: &["PT", "P1S", "1D"],
        random: Some(|random| format!("PT{}S", random.below(10))),
        ..Format::NONE
    },
    Format {
        names: &["email", "idn-email"],
        valid: &["user@sample.invalid", "first.last+tag@mail.sample.invalid"],
        near_misses: &["user.sample.invalid", "user@", "user@@sample.invalid"],
        frame: Some(("", "@a.invalid")),
        ..Format::NONE
    },
    Format {
        names: &["hostname", "idn-hostname"],
        valid: &["sample.invalid", "a-1.b.sample.invalid"],
        near_misses: &["-sample.invalid", "sample..invalid"],
        frame: Some(("", ".invalid")),
        ..Format::NONE
    },
    Format {
        names: &["ipv4", "ipvanyaddress"],
        valid: &["192.0.2.1", "198.51.100.255", "203.0.113.0"],
        near_misses: &["192.0.2.256", "192.0.2.1.1"],
        random: Some(|random| format!("192.0.2.{}", random.below(256))),
        ..Format::NONE
    },
    Format {
        names: &["ipv6"],
        valid: &["2001:db8::1", "2001:0db8:0000:0000:0000:0000:0000:0001"],
        near_misses: &["2001:db8::1::1", "2001:db8::g"],
        random: Some(|random| format!("2001:db8::{:x}", random.below(0x10000))),
        ..Format::NONE
    },
    Format {
        names: &["uri", "url", "iri"],
        valid: &["https://sample.invalid/", "http://sample.invalid:8080/a%20b?q=1#top"],
        near_misses: &["://sample.invalid", "https://sample.invalid/a b", "https://sample.invalid:port/"],
        frame: Some(("http://a.invalid/", "")),
        ..Format::NONE
    },
    Format {
        names: &["uri-reference", "iri-reference"],
        valid: &["sample", "https://sample.invalid/", "#top"],
        near_misses: &["a b", "a%zz"],
        frame: Some(("", "")),
        ..Format::NONE
    },
    Format {
        names: &["uri-template"],
        valid: &["https://sample.invalid/{id}", "{id}"],
        near_misses: &["https://sample.invalid/{id"],
        frame: Some(("{", "}")),
        ..Format::NONE
    },
    Format {
        names: &["uuid", "uuid4", "guid"],
        valid: &["3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b", "00000000-0000-0000-0000-000000000000"],
        near_misses: &["3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5", "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5g"],
        random: Some(uuid),
        ..Format::NONE
    },
    Format {
        names: &["regex"],
        valid: &["sample", "^[a-z]+$", "a|b"],
        near_misses: &["(sample", "[a-"],
        frame: Some(("", "")),
        ..Format::NONE
    },
    Format {
        names: &["json-pointer"],
        valid: &["/sample", "", "/a~1b/0"],
        near_misses: &["sample", "/a~2"],
        frame: Some(("/", "")),
        ..Format::NONE
    },
    Format {
        names: &["relative-json-pointer"],
        valid: &["0/sample", "1#"],
        near_misses: &["/sample", "-1/a"],
        frame: Some(("0/", "")),
        ..Format::NONE
    },
    Format {
        names: &["byte", "base64", "base64url"],
        valid: &["c2FtcGxl", "YQ==", ""],
        near_misses: &["c2FtcGx", "c2F!cGxl"],
        frame: Some(("", "")),
        random: Some(|random| base64::engine::general_purpose::STANDARD.encode(word(random))),
    },
    Format {
        names: &["json", "json-string"],
        valid: &["{}", "[]", r#"{"sample":1}"#],
        near_misses: &[r#"{"sample":"#, "{'sample':1}"],
        frame: Some(("\"", "\"")),
        ..Format::NONE
    },
];

fn word(random: &mut Random) -> String {
    (0..=random.below(10)).map(|_| char::from(b'a' + random.below(26) as u8)).collect()
}

fn date(random: &mut Random) -> String {
    format!("{}-{:02}-{:02}", 1990 + random.below(50), 1 + random.below(12), 1 + random.below(28))
}

fn time(random: &mut Random) -> String {
    let zone = random.pick(&["Z", "Z", ".250Z", "+05:30", "-08:00"]).unwrap_or(&"Z");
    format!("{:02}:{:02}:{:02}{zone}", random.below(24), random.below(60), random.below(60))
}

fn uuid(random: &mut Random) -> String {
    let digit = |slot| {
        if slot == 'x' { char::from_digit(random.below(16) as u32, 16).unwrap_or('0') } else { slot }
    };
    "xxxxxxxx-xxxx-4xxx-9xxx-xxxxxxxxxxxx".chars().map(digit).collect()
}
