//! The site, with hostile names and in a real browser.

use serde_json::json;

use super::{Fleet, quick};
use crate::common::Browser;

const HOSTILE: &str = "../\"><script>window.forged=1</script>\u{1b}[2J\n::error::x";

fn built() -> Fleet {
    let fleet = Fleet::of(json!({"title": HOSTILE, "servers": [
        quick("sound", ""),
        quick("unflagged", "--fault missing-is-error"),
        quick("noisy", "--fault banner"),
        {"name": HOSTILE, "version": HOSTILE, "command": "sh", "args": ["-c", "echo \"$0\" >&2", HOSTILE]},
    ]}));
    let outcome = fleet.run("--out site").exits(0);
    assert!(!outcome.stderr.contains('\u{1b}') && !outcome.stderr.contains("\n::"), "{outcome}");
    fleet
}

#[test]
fn hostile_names_and_replies_stay_text() {
    let fleet = built();
    assert_eq!(fleet.0.names(), ["servers.yaml", "site"]);
    let pages: Vec<_> = fleet.files("site").into_iter().filter(|(path, _)| path.ends_with(".html")).collect();
    assert_eq!(pages.len(), 6);
    for (path, page) in pages {
        assert!(page.contains("&lt;script&gt;window.forged") && page.contains("default-src 'none'"), "{path}");
        assert!(!page.contains("<script>") && !page.contains('\u{1b}'), "{path}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_ranking_sorts_searches_and_leads_to_a_finding_by_keyboard() {
    let (fleet, mut browser) = (built(), Browser::start());
    let shown = "[...document.querySelectorAll('.ranking tbody a')].filter(link => link.checkVisibility())
        .map(link => link.textContent.slice(0, 3)).join(' ')";
    for width in [1280, 360] {
        browser.open(&fleet.0.path("site/index.html"), width);
        assert_eq!(browser.eval(shown), "sou noi unf ../");
        assert!(!browser.overflows());
        browser.tab_to("[data-sort=name] button");
        browser.press("Enter");
        assert_eq!(browser.eval(shown), "../ noi sou unf");
        browser.tab_to("[data-sort=score] button");
        browser.press("Enter");
        browser.press("Enter");
        // The first two tie.
        assert_eq!(browser.eval(shown), "noi unf sou ../");

        browser.tab_to("#search");
        "IS-ERR".chars().for_each(|letter| browser.press(&letter.to_string()));
        assert_eq!(browser.eval(shown), "unf");
        assert_eq!(browser.eval("'forged' in window"), false);

        browser.tab_to(".fault > summary");
        browser.press("Enter");
        browser.tab_to(".fault a");
        browser.press("Enter");
        browser.wait_for(
            "document.readyState == 'complete' && document.querySelector('.finding :target')?.checkVisibility()",
        );
        assert_eq!(browser.eval("document.querySelector('#badge img').naturalWidth > 0"), true);
        assert!(!browser.overflows());
    }
    assert_eq!(browser.complaints, [""; 0]);
    browser.eval("document.body.append(Object.assign(document.createElement('script'), {text: 'window.forged = 1'}))");
    assert_eq!(browser.eval("'forged' in window"), false);
}
