//! Keeps the published JSON Schema equal to the report's types.

use std::path::Path;

use crate::report::Report;

#[test]
fn the_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/report.schema.json");
    let schema = super::json(&schemars::schema_for!(Report));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }
    let is_current = crate::util::files::read_text(&path).unwrap() == schema;
    assert!(is_current, "docs/report.schema.json is stale: run UPDATE_DOCS=1 cargo test --lib is_current");
}
