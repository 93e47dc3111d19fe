//! What a tool's name and description say that it is for.

use super::{Tool, Verb};
use crate::util::text::has;

/// Each row is a field of [`Purpose`] and how it is worked out. A row may use those above it.
macro_rules! purposes {
    (|$tool:ident, $name:ident| $($(#[$doc:meta])* $field:ident = $answer:expr;)*) => {
        pub struct Purpose { $($(#[$doc])* pub $field: bool),* }

        pub(super) fn of($tool: &Tool) -> Purpose {
            let $name = &$tool.title;
            $(let $field = $answer;)*
            Purpose { $($field),* }
        }
    };
}

purposes! { |tool, name|
    waits_for_event = has!(name, "wait|await|watch|listen|sleep");
    waits = waits_for_event || has!(&tool.about, "(wait|sleep|delay|pause|long running|poll|timer|countdown|watch|monitor|slow|block)(s|ing|ed)?");
    searches = has!(name, r"\w*search\w*|find");
    /// It may quote what it was asked for only to say that there is none.
    looks_up = searches || has!(name, "query|lookup");
    /// It returns whatever fits, so that finding nothing is an answer.
    lists = has!(name, "list|ls|search|find|query|grep|count|browse");
    answers_yes_or_no = has!(name, "is|has|exists|check|validate|verify");
    /// Its result is itself a pass or a fail.
    grades = has!(name, r"validat\w+|verify|lint\w*|tests?|compile|build|job");
    shows_errors = has!(name, r"logs?|tail|echo|lint\w*|diagnos\w+|errors?|exceptions?|stack ?traces?|traceback|console|incidents?|alerts?|health");
    /// It may talk of errors when it works. `send_alert` and `delete_log` act; they do not report.
    reports = tool.verb != Verb::Create && (tool.verb <= Verb::Unknown || name.starts_with("run"))
        && (shows_errors || answers_yes_or_no || grades || has!(name, "checks|checker|analy[sz]e|explain|status|ping")
            || has!(&tool.about, r"logs?|lint\w*|diagnostics?|echo(es)?|last error|stack traces?|(syntax|compiler?|validation) errors|error (message|code)s? (for|of|from)|verbatim"));
    /// "Unauthorized" may be its answer.
    reports_on_access = reports && has!(name, r"auth\w*|token|key|credentials?|access|permissions?|http|url|link|code|errors?|health|ping");
    /// Its answer changes with every call by design.
    reports_on_server = has!(name, "stats|statistics|metrics|logs?|history|audit|usage|cache|health|uptime|recent|calls|requests|debug|quota|rate limit");
    handles_writing = has!(name, "(issue|ticket|bug|task|todo|note|title|subject|comment|message|post|thread|memo|card|story|report|feedback|review|commit)s?");
    makes_state = !tool.reads_only()
        && (tool.verb == Verb::Create || tool.verb != Verb::Delete && has!(name, "set|write|save|switch|select|use|login"));
    makes_file = has!(name, r"mkdir|save|export|screenshot|(create|new|make|write|generate)( \w+)? (file|dir|directory|folder|workbook|spreadsheet|document|presentation|pdf|docx|xlsx|pptx|archive|zip|database|image)$");
    moves = has!(name, "copy|move|rename|convert");
    converts = has!(name, r"convert|export|render|transform|^\w+ to \w+$");
    runs_code = has!(name, r"run|runner|exec\w*|eval\w*");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_purposes() {
        // A question, the names that it holds for, and those that it does not.
        type Case = (fn(&Purpose) -> bool, &'static str, &'static str);
        let cases: [Case; 17] = [
            (|it| it.waits, "listen longRunningOperation", "get_waiter"),
            (|it| it.waits_for_event, "wait_for_message", "get_block"),
            (|it| it.searches, "websearch find_user", "get_findings"),
            (|it| it.lists, "listNotes grep", "get_playlist lookup_user"),
            (|it| it.looks_up, "lookup_user search", "echo"),
            (|it| it.answers_yes_or_no, "is_open file_exists", "get_issue"),
            (|it| it.grades, "run_tests", "get_latest"),
            (|it| it.shows_errors, "get_logs", "login"),
            (|it| it.reports, "get_logs run_tests check_links", "send_alert get_checkout"),
            (|it| it.reports_on_access, "check_token", "get_token"),
            (|it| it.reports_on_server, "get_rate_limit", "get_rate"),
            (|it| it.handles_writing, "get_tickets", "get_postcode"),
            (|it| it.makes_state, "add_note use_database", "get_user delete_set"),
            (|it| it.makes_file, "create_text_file", "create_file_link"),
            (|it| it.moves, "copy_file", "remove_file"),
            (|it| it.converts, "csv_to_json", "add_to_cart_now"),
            (|it| it.runs_code, "run_python evaluate", "truncate retrieval"),
        ];
        for (question, yes, no) in cases {
            let holds = |name: &&str| question(Tool::new(serde_json::json!({"name": name})).purpose());
            assert_eq!(yes.split(' ').chain(no.split(' ')).filter(holds).collect::<Vec<_>>().join(" "), yes);
        }
    }
}
