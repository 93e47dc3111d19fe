//! `--config`: a client's file, as editors really save it.

use serde_json::json;

use crate::common::{Folder, Listening, Run, faulty, faulty_path};

fn audit(folder: &Folder, content: impl AsRef<[u8]>) -> Run {
    Run::bare("--config").arg(&folder.write("mcp.json", content)).reported()
}

#[test]
fn comments_line_ends_and_encodings_make_no_difference() {
    let server = json!({"command": faulty_path(), "args": ["--tools", "secrets"], "env": {"CITY": "Zürich"}});
    let text = format!("// My servers\n{{\n  /* one */ \"mcpServers\": {{\n    \"mine\": {server},\n  }}\n}}\n");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for saved in
        [text.clone().into_bytes(), windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        let outcome = audit(&Folder::new(), saved).exits(1);
        assert!(outcome.json.contains("CITY=Zürich"), "{outcome}");
    }
}

#[test]
fn name_chooses_among_several_servers() {
    let remote = Listening::start(&faulty("--transport http --token open-sesame"));
    let servers = json!({"servers": {
        "local": {"command": faulty_path()},
        "remote": {"type": "http", "url": remote.url, "headers": {"Authorization": "Bearer ${env:MY_TOKEN}"}},
    }});
    let folder = Folder::new();
    let run = |flags| audit(&folder, servers.to_string()).flags("--cases 1").flags(flags);
    assert_eq!(run("--name local").exits(0).report().server.transport, "stdio");
    assert_eq!(run("--name remote").env("MY_TOKEN", "open-sesame").exits(0).report().server.transport, "http");
    run("--name remote").exits(2).complains("MY_TOKEN");
    run("--name other").exits(2).complains("local, remote");
    run("").exits(2).complains("--name").complains("local, remote");
}

#[test]
fn a_file_that_names_no_server_is_refused_with_its_path() {
    let folder = Folder::new();
    for content in [&b""[..], b"{", b"[]", b"{}", b"\xff\x00\xfe", br#"{"mcpServers": {"a": {"args": 1}}}"#] {
        audit(&folder, content).exits(2).complains(&folder.path("mcp.json"));
    }
}
