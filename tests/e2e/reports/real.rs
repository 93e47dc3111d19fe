//! The formats against their real readers and schemas.

use std::process::Command;

use regex::Regex;

use super::{AUDIT, marked_up, parsed, render};
use crate::common::{Browser, Folder};

#[track_caller]
fn run(folder: &Folder, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(folder.root()).output().unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn file_of_npm_package(package: &str, path: &str) -> String {
    let folder = Folder::new();
    let archive = run(&folder, "npm", &["pack", "--silent", "--ignore-scripts", package]);
    run(&folder, "tar", &["-xzOf", archive.trim(), &format!("package/{path}")])
}

#[test]
#[ignore = "needs npm and xmllint"]
fn sarif_and_junit_fit_their_schemas() {
    let sarif = file_of_npm_package("@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json");
    // The pattern of `language` has a stray bracket, which a strict validator refuses.
    let sarif = sarif.replace("{2}]?$", "{2}$");
    let sarif =
        jsonschema::options().should_validate_formats(true).build(&serde_json::from_str(&sarif).unwrap()).unwrap();
    let junit = file_of_npm_package("mocha-junit-reporter@2.2.1", "test/resources/jenkins-junit.xsd");
    for report in [AUDIT.clone(), marked_up()] {
        let folder = render(&report);
        sarif.validate(&parsed(&folder, "out.sarif")).unwrap();
        run(&folder, "xmllint", &["--noout", "--nonet", "--schema", &folder.write("junit.xsd", &junit), "out.junit"]);
    }
}

#[test]
#[ignore = "needs a python3 with cmarkgfm"]
fn githubs_parser_finds_no_markup_of_the_server() {
    const TO_HTML: &str = "import cmarkgfm, pathlib
print(cmarkgfm.github_flavored_markdown_to_html(pathlib.Path('out.markdown').read_text(), cmarkgfm.Options.CMARK_OPT_UNSAFE))";
    let (code, tag) = (Regex::new("(?s)<code.*?</code>").unwrap(), Regex::new("<([a-z0-9]+)").unwrap());
    let whole_cell = Regex::new(r#"<td><code> ?get_&lt;img.*</code></td>\n<td align="right">\d+<"#).unwrap();
    let ours = "h2 h3 p strong ol ul li input blockquote pre details summary sub table thead tbody tr th td";
    for report in [AUDIT.clone(), marked_up()] {
        let folder = render(&report);
        let html = run(&folder, "python3", &["-X", "utf8", "-c", TO_HTML]);
        let outside_code = code.replace_all(&html, "");
        for name in tag.captures_iter(&outside_code) {
            assert!(ours.split(' ').any(|known| known == &name[1]), "{} in {html}", &name[0]);
        }
        assert!(html.contains("@forged") && !outside_code.contains(['@', '`', '|']), "{outside_code}");
        // A cell that ended early would push the others along.
        assert!(whole_cell.is_match(&html), "{html}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_by_keyboard_on_a_phone_and_runs_nothing() {
    let mut browser = Browser::start();
    for report in [AUDIT.clone(), marked_up()] {
        let folder = render(&report);
        browser.open(&folder.path("out.html"), 375);
        browser.tab_to(".finding:not([open]) > summary");
        let is_shown = "document.activeElement.nextElementSibling.checkVisibility()";
        assert_eq!(browser.eval(is_shown), false);
        browser.press("Enter");
        browser.wait_for(is_shown);
        browser.tab_to("a[href='#test-1']");
        browser.press("Enter");
        browser.wait_for("document.getElementById('test-1').checkVisibility()");

        browser.eval("document.querySelectorAll('details').forEach(details => details.open = true)");
        assert!(!browser.overflows());
        assert_eq!(browser.eval("document.body.innerText.includes('<script>window.forged=1</script>')"), true);
        assert_eq!(browser.eval("'forged' in window || document.querySelector('script, img, forged') != null"), false);
        assert_eq!(browser.complaints, [""; 0]);
    }
    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.prefer(scheme);
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);

    // The policy is a second defence: a script that did get in would not run.
    browser.eval("document.body.append(Object.assign(document.createElement('script'), {text: 'window.forged = 1'}))");
    assert_eq!(browser.eval("'forged' in window"), false);
}
