use serde_json::json;

use super::*;

/// Where a finding of this tool is put among these files, searching from `app/`.
fn place(tool: Option<&str>, files: &[(&str, &str)]) -> String {
    let repository = tempfile::tempdir().unwrap();
    for (name, content) in files.iter().chain(&[("../.git/HEAD", "")]) {
        let path = repository.path().join("app").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let finding = json!({"id": "", "rule": "crash", "severity": "error", "tool": tool, "message": "", "evidence": {}});
    let report = Report { findings: vec![crate::report::Finding::sample(finding)], ..Report::default() };
    let locations = Locations::search(&report, &repository.path().join("app"));
    let Location { path, line, columns } = locations.of(&report.findings[0]);
    format!("{path}:{line}:{}", columns.start)
}

#[test]
fn a_definition_wins_over_uses_tests_docs_and_dependencies() {
    let lookalikes = [
        ("README.md", "server.tool(\"get_user\")"),
        ("a.test.ts", "server.tool(\"get_user\")"),
        ("client.ts", "callTool(\"get_user\"); server.tool(\"get_users\")"),
        ("db.py", "@mcp.tool()\ndef other():\n    pass\n\ndef get_user(id):"),
        ("node_modules/a/index.js", "server.tool(\"get_user\")"),
        ("report.json", "{\"auditor_version\": \"1\", \"name\": \"get_user\"}"),
    ];
    let definitions = [
        ("src/z.ts", "case 'get_user':\r\nserver.registerTool(\r\n  'get_user',", "3:4"),
        ("src/z.ts", "\u{feff}[{ /*😀*/ name: \"get_user\" }]", "1:18"),
        ("src/z.py", "@mcp.tool(\n    title='User',\n)\nasync def get_user(id):", "4:11"),
        ("src/z.rs", "    #[tool(description = \"A user\")]\n    async fn get_user(&self)", "2:14"),
        ("src/z.go", "mcp.NewTool(\"get_user\",", "1:14"),
        ("src/z.cs", "[McpServerTool(Name = \"get_user\")]", "1:24"),
        ("src/z.yaml", "tools:\n- name: get_user\n", "2:9"),
    ];
    for (name, content, expected) in definitions {
        let files = [&lookalikes[..], &[(name, content)]].concat();
        assert_eq!(place(Some("get_user"), &files), format!("app/{name}:{expected}"));
    }
}

#[test]
fn the_rest_goes_to_the_server_or_the_manifest() {
    let files = [("package.json", "{}"), ("a.test.js", "new McpServer({})"), ("src/main.js", "\nnew McpServer({})")];
    assert_eq!(place(None, &files), "app/src/main.js:2:5");
    assert_eq!(place(Some("absent"), &files[..1]), "app/package.json:1:1");
}
