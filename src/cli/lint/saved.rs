//! A report from a saved `tools/list`.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use crate::catalog::safety::Scope;
use crate::catalog::{self, Tool};
use crate::checks::conformance;
use crate::checks::lints;
use crate::checks::registry::Ignore;
use crate::cli::error::{CliError, usage};
use crate::protocol::client::Revision;
use crate::report::{Finding, Report, Section, Sections, ServerInfo, ToolReport, ToolStatus};
use crate::util::files;
use crate::util::json;
use crate::util::text::excerpt;

#[derive(Debug, thiserror::Error)]
enum ListError {
    #[error("is not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("holds an error in place of a list: {0}")]
    Refusal(String),
    #[error("holds no list of tools; give a `tools/list` result, a whole reply, or an array of tools")]
    NoList,
    #[error("is a report of mcp-audit, which holds no definitions")]
    IsReport,
    #[error("is not a list of tools: item {0} has no `name`")]
    Unnamed(usize),
}

/// The `tools/list` result that the text stands for.
fn parse(text: &str) -> Result<Value, ListError> {
    let result = match serde_json::from_str(text)? {
        Value::Array(tools) => serde_json::json!({"tools": tools}),
        Value::Object(mut reply) => reply.remove("result").unwrap_or(reply.into()),
        _ => return Err(ListError::NoList),
    };
    match (result["tools"].as_array(), result.get("error")) {
        (Some(_), _) if result.get("auditor_version").is_some() => Err(ListError::IsReport),
        (Some(tools), _) => match tools.iter().position(|tool| !tool["name"].is_string()) {
            Some(index) => Err(ListError::Unnamed(index + 1)),
            None => Ok(result),
        },
        (None, Some(error)) => Err(ListError::Refusal(excerpt(&error.to_string(), 200))),
        (None, None) => Err(ListError::NoList),
    }
}

pub fn report(path: &Path, revision: Option<Revision>, policy: &Scope, ignores: &[Ignore]) -> Result<Report, CliError> {
    let began = Instant::now();
    if path.to_string_lossy().contains("://") {
        return Err(usage("give a URL as --server"));
    }
    let list = parse(&files::read_text(path)?).map_err(|error| usage(format!("{} {error}", path.display())))?;
    let revision =
        revision.unwrap_or(if list.get("resultType").is_some() { Revision::NEWEST } else { Revision::NEWEST_LEGACY });
    let listed = json::items(&list["tools"]);
    policy.check_names(&listed.iter().map(|tool| json::text(&tool["name"])).collect::<Vec<_>>()).map_err(usage)?;
    let is_selected = |definition: &&Value| policy.selects(&Tool::new((*definition).clone()));
    let definitions: Arc<[Value]> = listed.iter().filter(is_selected).cloned().collect();
    let tools = catalog::tools(definitions.clone());

    let (checks, mut findings) = conformance::review(&definitions, revision);
    findings.extend(lints::review("", &tools));
    findings.sort_by(Finding::worst_first);
    let notices = [
        (listed.is_empty(), "the list is empty"),
        (tools.is_empty() && !listed.is_empty(), "--tool and --skip-tool leave no tool to check"),
        (list["nextCursor"].is_string(), "the list has a `nextCursor`, so it is only one page"),
    ];
    let server = ServerInfo {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        protocol_version: revision.to_string(),
        ..ServerInfo::default()
    };
    let mut report = Report {
        tools: tools.iter().map(|tool| uncalled(tool)).collect(),
        sections: Sections {
            conformance: Some(checks),
            compatibility: Some(Section::default()),
            ..Sections::default()
        },
        notices: notices.into_iter().filter(|(holds, _)| *holds).map(|(_, notice)| notice.to_owned()).collect(),
        saved_list: true,
        duration_ms: began.elapsed().as_millis() as u64,
        ..Report::new(server, 0)
    };
    findings.into_iter().for_each(|finding| report.file(finding, ignores));
    report.tally();
    Ok(report)
}

fn uncalled(tool: &Tool) -> ToolReport {
    ToolReport {
        name: tool.name.clone(),
        calls: 0,
        successes: 0,
        status: ToolStatus::Skipped,
        reason: Some("only the definitions were checked".to_owned()),
        example: Vec::new(),
        schemas: tool.schemas(),
    }
}
