use super::*;
use crate::util::yaml::Document;

fn scope(seed: u64, variables: &str) -> Scope {
    let mut scope = Scope::new(seed, Path::new("/evals"), Escaping::Html, &Secrets::default());
    scope.define(&Document::parse(Path::new("v"), variables).unwrap().decode(&mut Vec::new()).unwrap());
    scope
}

#[test]
fn values_and_text_functions_render() {
    let scope = scope(1, r#"{x: "a=<'b'>", len: 5, word: héllo}"#);
    for (template, expected) in [
        ("{{x}} {{{x}}}", "a=&lt;&apos;b&apos;&gt; a=<'b'>"),
        ("[{{unknown}}] {{len}} {{TEST_DIR}}", "[] 5 /evals"),
        ("{{#if x}} {{x", "{{#if x}} {{x"),
        ("{{cut x 'a='}} {{replace x 'b' 'c'}} {{cut x ''}}", "<'b'> a=<'c'> a=<'b'>"),
        ("{{substring word start=3}} {{substring word end=1}} [{{substring word start=9 end=-2}}]", "llo h []"),
        ("{{replace (substring x end=3) '<' '>'}}", "a=>"),
        ("{{#equal len 5}}yes{{else}}no{{/equal}}{{#equal len 6}}yes{{/equal}}", "yes"),
        ("{{randomInt lower=7 upper='7'}} {{randomDecimal lower=2.5 upper=2.5}} [{{faker 'No.such'}}]", "7 2.50 []"),
    ] {
        assert_eq!(scope.render(template), expected, "{template}");
    }
}

#[test]
fn drawn_values_have_their_shape_and_follow_the_seed() {
    for (template, shape) in [
        ("{{randomValue}}", "[a-zA-Z0-9]{10}"),
        ("{{randomValue type='numeric' length=30}}", "[0-9]{30}"),
        ("{{randomValue type='HEXADECIMAL' length='20' uppercase=true}}", "[0-9A-F]{20}"),
        ("{{randomValue type='ALPHABETIC' length=40}}", "[a-zA-Z]{40}"),
        ("{{{randomValue type='ALPHANUMERIC_AND_SYMBOLS' length=99}}}", "[!-~]{99}"),
        ("{{randomValue type='UUID'}} {{RUN_ID}}", "([0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f-]{16} ?){2}"),
        ("{{randomInt lower=-100000 upper=-999999}}", "-[0-9]{6}"),
        ("{{randomDecimal lower=100 upper=999}}", r"[0-9]{3}\.[0-9]{2}"),
        ("{{faker 'Internet.email'}} {{faker 'Misc.date'}}", r"\S+@example\.\w+ \d{4}-\d\d-\d\d"),
    ] {
        let [first, again, other] = [1, 1, 2].map(|seed| scope(seed, "").render(template));
        assert!(Regex::new(&format!("^{shape}$")).unwrap().is_match(&first), "{template} gave {first}");
        assert!(first == again && first != other, "{template}");
    }
}

#[test]
fn every_faker_key_gives_a_value() {
    let scope = scope(1, "");
    for (group, keys) in [
        ("Name", "first_name last_name full_name prefix suffix"),
        ("Address", "street street_name street_number city state state_abbrev country country_code postcode"),
        ("Phone", "number number_formatted"),
        ("Internet", "email username url ipv4 ipv6 mac"),
        ("Company", "name suffix profession"),
        ("Lorem", "word sentence paragraph"),
        ("Finance", "credit_card currency"),
        ("Misc", "uuid boolean date time timestamp digit"),
    ] {
        for key in keys.split(' ') {
            let value = scope.render(&format!("{{{{faker '{group}.{key}'}}}}"));
            assert!(!value.is_empty() && !value.contains("{{"), "{group}.{key}");
        }
    }
}

#[test]
fn the_time_is_shifted_and_formatted() {
    let now = "2024-03-05T14:07:09.123Z".parse().unwrap();
    for (offset, zone, format, expected) in [
        ("", "", "", "2024-03-05T14:07:09Z"),
        ("-1 Months", "No/Where", "", "2024-02-04T14:07:09Z"),
        ("soon", "", "unix", "1709647629"),
        ("9999999999999 years", "", "epoch", "1709647629123"),
        ("", "", "EEEE EEE d MMMM MMM yy h:mm a z Z", "Tuesday Tue 5 March Mar 24 2:07 PM UTC +0000"),
        ("+2 hours", "", "yyyy-MM-dd'T'HH:mm:ss.SSS 'days' %", "2024-03-05T16:07:09.123 days %"),
    ] {
        assert_eq!(clock::show(now, offset, zone, format), expected);
    }
    if jiff::tz::TimeZone::get("Asia/Tokyo").is_ok() {
        assert_eq!(clock::show(now, "", "Asia/Tokyo", ""), "2024-03-05T23:07:09+09:00");
    }
}

#[test]
fn variables_can_name_each_other_in_any_order() {
    let scope = scope(1, "{path: '{{TEST_DIR}}/{{name}}', name: '{{stem}}.txt', stem: a, p: '{{q}}1', q: '{{p}}2'}");
    assert_eq!(scope.render("{{path}} {{p}} {{q}}"), "/evals/a.txt 1 12");
}

#[test]
fn what_is_drawn_varies_under_stable_names() {
    let names = |seed| {
        let scope = scope(seed, "{a: '{{randomValue}}{{randomValue}}', b: '{{now}}'}");
        scope.varying().into_iter().map(|(name, _)| name).collect::<Vec<_>>()
    };
    assert_eq!(names(1), ["RUN_ID", "TEMP_DIR", "TEST_DIR", "randomValue", "randomValue_4", "now"]);
    assert_eq!(names(1), names(2));
}

#[test]
fn a_secret_is_not_escaped_out_of_recognition() {
    let scope = scope(1, "{api_key: 'one&two&three'}");
    assert_eq!(scope.secrets.redact(&scope.render("{{api_key}}")), "[redacted]");
}

#[test]
fn a_template_past_the_limits_stays_as_it_is() {
    let scope = scope(1, "{big: '{{randomValue length=600000}}'}");
    for template in [
        "{{randomValue length=99999999999}}".to_owned(),
        "{{big}}{{big}}".to_owned(),
        "{{replace big 'a' big}}".to_owned(),
        "{{#*inline 'a'}}{{> a}}{{/inline}}{{> a}}".to_owned(),
        r"\{{ {{#*inline 'a'}}a{{/inline}}\{{ {{> a}}".to_owned(),
        "{{a}}".repeat(1001),
        "{{#if big}}".repeat(50) + &"{{/if}}".repeat(50),
        ["{{cut ", &"(cut ".repeat(50), "a", &")".repeat(50), "}}"].concat(),
        ["{{cut '}}' ", &"(cut ".repeat(2000), "a", &")".repeat(2000), "}}"].concat(),
    ] {
        assert!(scope.render(&template) == template, "{}", excerpt(&template, 60));
    }
}

#[test]
fn pasted_code_beside_a_plain_name_is_within_the_limits() {
    let code = "f(x) ".repeat(2000);
    assert_eq!(scope(1, "{a: b}").render(&format!("{{{{a}}}} {code}")), format!("b {code}"));
}

#[test]
fn small_templates_cannot_add_up_to_a_huge_one() {
    let large = || {
        let mut scope = scope(1, "");
        scope.set("big", &"x".repeat(SIZE_LIMIT));
        scope
    };
    let copies = large();
    assert_eq!((0..99).map(|_| copies.render("{{{big}}}")).filter(|text| text.len() == SIZE_LIMIT).count(), 16);
    let unshown = "{{#if (substring big)}}{{/if}}".repeat(99);
    assert!(large().render(&unshown) == unshown);
    let loops = "{{#each [1,2,3,4,5,6,7,8,9]}}".repeat(20) + &"{{else}}none{{/each}}".repeat(20);
    assert_eq!(large().render(&loops), "none");
}
