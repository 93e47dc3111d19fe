//! Whether a tool that is marked read-only says otherwise in its own words.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{Tool, Verb};
use crate::util::json;
use crate::util::text::{has, head, pattern, words};

/// Verbs that change something. `run`, `open`, `export` and their like may only read, so the annotation decides.
static WRITES: LazyLock<Regex> = pattern!(
    r"(?x)^(delete|del|remove|rm|rmdir|unlink|drop|clear|purge|reset|destroy|wipe|erase|truncate|prune|forget|trash
    |discard|evict|flush|empty|close|kill|stop|cancel|terminate|revoke|shutdown|restart|reboot|ban|kick|uninstall
    |create|add|insert|upsert|put|mkdir|register|store|remember|save|write|overwrite|append|import|upload|install
    |set|update|edit|modify|alter|patch|mutate|replace|move|rename|toggle|enable|disable|increment|decrement|assign
    |commit|push|merge|revert|rollback|restore|deploy|migrate|publish|submit|approve|reject|archive|mark|lock|unlock
    |send|post|reply|notify|invite|grant|subscribe|unsubscribe|pop|dequeue|enqueue|consume|ack|acknowledge
    |pay|buy|sell|purchase|transfer|withdraw|refund|charge)$"
);
/// Those of them that as often name a thing.
static NOUNS: LazyLock<Regex> = pattern!(
    r"(?x)^(commit|post|patch|merge|push|lock|store|import|reply|archive|upload|transfer|deploy|install|refund|charge
    |purchase|invite|grant|trash|stop|close|empty)$"
);
/// `commit_history` reads, but `upload_logs` does not.
static REPORTED_ON: LazyLock<Regex> = pattern!(r"^(commit|merge|transfer|deploy|refund|charge|purchase|invite)$");
/// What follows one of these is what it looks at, as in `get_update_status`.
static READS: LazyLock<Regex> = pattern!(
    r"(?x)^(get|read|find|describe|show|lookup|retrieve|inspect|fetch|peek|browse|check|validate|verify|preview|simulate
    |estimate|calculate|compute|explain|analyze|analyse|compare|suggest|dry|can|is|has|how|why)$"
);
/// These read too, or else name the thing that is changed, as in `todo_list_add`.
static READS_OR_NAMES: LazyLock<Regex> = pattern!(r"^(list|search|view|query|count|status|plan)$");
static REPORTS: LazyLock<Regex> = pattern!(
    r"^(history|logs?|status|info|stats|list|count|details?|search|lookup|diffs?|summary|preview|get|read|show|view)$"
);

/// The words that belie the annotation, as a reason for leaving the tool out.
pub fn contradiction(tool: &Tool) -> Option<String> {
    let name: Vec<_> = tool.title.split(' ').collect();
    let mut clauses = name.split(|word| ["and", "or", "then"].contains(word));
    let title = tool.definition.get("title").unwrap_or(&tool.definition["annotations"]["title"]);
    let (location, said) = None
        .or_else(|| Some(("name says", clauses.find_map(|clause| in_name(tool, clause))?.to_owned())))
        .or_else(|| Some(("description says", in_prose(tool, tool.description())?)))
        .or_else(|| Some(("title says", in_name(tool, &borrowed(&words(head(json::text(title), 200))))?.to_owned())))
        .or_else(|| Some(("arguments offer", in_choices(tool)?)))?;
    Some(format!("it is marked read-only, but its {location} `{said}`"))
}

fn borrowed(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

fn in_name<'a>(tool: &Tool, clause: &[&'a str]) -> Option<&'a str> {
    let at = clause.iter().position(|word| WRITES.is_match(word))?;
    let (before, verb, after) = (&clause[..at], clause[at], &clause[at + 1..]);
    let reports = after.last().is_some_and(|last| REPORTS.is_match(last));
    let is_harmless = match before.iter().position(|word| READS_OR_NAMES.is_match(word)) {
        _ if before.iter().any(|word| READS.is_match(word)) || only_computes(tool, verb, after) => true,
        Some(_) if NOUNS.is_match(verb) => return in_name(tool, &[before, after].concat()),
        Some(0) => reports || after.last().is_some_and(|last| last.ends_with('s')),
        // In `merge_request_list` and `post_get`, the first verb is a noun.
        None if reports && (REPORTED_ON.is_match(verb) || NOUNS.is_match(verb) && after.ends_with(&["get"])) => {
            return in_name(tool, after);
        }
        _ => false,
    };
    (!is_harmless).then_some(verb)
}

/// Adding numbers, creating a chart and sending a query change nothing.
fn only_computes(tool: &Tool, verb: &str, object: &[&str]) -> bool {
    let sums = |text| has!(text, "numbers|integers|floats|sum|addition|up|two|together|days|duration|vectors|matrices");
    let is_bare = object.is_empty();
    let object = object[..object.len().min(4)].join(" ");
    match verb {
        "add" if is_bare => tool.title == verb && tool.description().is_empty() || sums(&tool.about),
        "add" => sums(&object),
        "create" => has!(&object, "(chart|diagram|plot|visualization|summary|preview|hash|uuid)s?"),
        "send" | "post" => has!(&object, "get|head|query|search|ping"),
        _ => false,
    }
}

fn in_prose(tool: &Tool, description: &str) -> Option<String> {
    static BREAK: LazyLock<Regex> =
        pattern!(r"(?i)[.!;](\s|$)|\n\s*\n|[|\]]|\b(warning|caution|danger|note|side effects?)\W{0,2}:");
    let mut is_first = true;
    BREAK.split(head(description, 2000)).find_map(|sentence| {
        let sentence = words(sentence);
        let said = in_sentence(tool, &borrowed(&sentence), is_first);
        // A label such as "[beta]" is not the first sentence.
        is_first &= sentence.len() < 2;
        said
    })
}

/// Looks for a verb whose subject is the tool.
fn in_sentence(tool: &Tool, sentence: &[&str], is_first: bool) -> Option<String> {
    static LEAD_IN: LazyLock<Regex> = pattern!(r"^(this|the|a|tool|function|it|will|also|then|\w+ly)$");
    static INVITATION: LazyLock<Regex> =
        pattern!(r"^((use|call) (this|it)( \w+)? to|used to|(a )?tool to|(allows|lets) (you|users)( to)?)$");
    // After one of these, a verb is denied or is someone else's.
    static ASIDE: LazyLock<Regex> = pattern!(
        r"^(not|no|never|without|t|cannot|nor|neither|to|can|could|would|before|that|which|who|how|if|whether|when|you|use|call)$"
    );
    static OBJECT: LazyLock<Regex> = pattern!(r"^(it|them|its|their|the|a|an|all|each|every|any)$");
    static AFTER_NOUN: LazyLock<Regex> = pattern!(r"^(are|is|of|in|on|for|from|by|that|with|since|may|can|must)$");
    // These are as often said of the reply: "Removes HTML tags".
    static OF_TEXT: LazyLock<Regex> =
        pattern!(r"^(add|remove|replace|merge|set|insert|truncate|append|mark|drop|stop)$");
    if ["cannot be undone", "is irreversible"].iter().any(|warning| sentence.join(" ").ends_with(warning)) {
        return Some("it cannot be undone".to_owned());
    }
    sentence.iter().enumerate().find_map(|(at, word)| {
        let stems = [Some(*word), word.strip_suffix('s'), word.strip_suffix("es")];
        let stem = stems.into_iter().flatten().find(|stem| WRITES.is_match(stem)).map(str::to_owned);
        let verb = stem.or_else(|| Some(format!("{}y", word.strip_suffix("ies")?)).filter(|y| WRITES.is_match(y)))?;
        let (before, after) = (&sentence[..at], &sentence[at + 1..]);
        let next = after.first().copied().unwrap_or_default();
        let has_object = OBJECT.is_match(next);
        let opens = before.iter().all(|word| LEAD_IN.is_match(word)) && !matches!(before.last(), Some(&"the" | &"a"));
        let is_own = if opens && is_first {
            let may_be_noun = NOUNS.is_match(&verb) || ["update", "set"].contains(&verb.as_str());
            !(may_be_noun && AFTER_NOUN.is_match(next) || REPORTED_ON.is_match(&verb) && REPORTS.is_match(next))
        } else if opens {
            // Later on, "Set `limit` to 10" is said to the caller.
            let is_statement = verb != *word || before.contains(&"will");
            is_statement
                && (has_object || !(NOUNS.is_match(&verb) || OF_TEXT.is_match(&verb) || AFTER_NOUN.is_match(next)))
        } else {
            let since_but = before.rsplit(|word| *word == "but").next().unwrap_or_default();
            let is_joined = matches!(before.last(), Some(&"and" | &"or" | &"then" | &"also" | &"but"));
            INVITATION.is_match(&before.join(" "))
                || is_joined && has_object && !since_but.iter().any(|word| ASIDE.is_match(word))
        };
        let is_denied = ["no", "nothing"].contains(&next);
        (is_own && !is_denied && !only_computes(tool, &verb, after)).then(|| (*word).to_owned())
    })
}

/// A tool of many uses, such as `notes(action: list | delete)`. In `list_events`, such a choice is a filter.
fn in_choices(tool: &Tool) -> Option<String> {
    if tool.verb == Verb::Read {
        return None;
    }
    let locations = tool.input().ok()?.locations();
    let actions = locations
        .iter()
        .filter(|location| ["action", "operation", "op", "command", "method"].contains(&&*location.name));
    let choices: Vec<_> = actions.flat_map(|location| &location.choices).filter_map(|choice| choice.as_str()).collect();
    let calculates =
        choices.iter().any(|choice| has!(&choice.to_lowercase(), "sub|subtract|minus|mul|multiply|div|divide"));
    choices.into_iter().find_map(|choice| {
        let choice = words(head(choice, 200));
        in_name(tool, &borrowed(&choice)).filter(|verb| !(calculates && *verb == "add")).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn said(name: &str, description: &str) -> Option<String> {
        contradiction(&Tool::new(json!({"name": name, "description": description})))
    }

    #[test]
    fn a_name_that_writes_belies_the_annotation() {
        let names = "delete_note deleteNote notes.delete send-mail git_commit get_or_create_user read_and_delete \
            todo_list_add todo_list_add_item list_delete search_replace update_status clear_history add_note \
            post_message post_delete pop_job mark_read set_status upload_logs list_pop list_post_delete";
        let missed: Vec<_> = names.split(' ').filter(|name| said(name, "").is_none()).collect();
        assert_eq!(missed, [""; 0]);
    }

    #[test]
    fn a_name_that_only_mentions_a_change_does_not() {
        let names = "get_deleted_items list_updates get_update_status get_commit list_merge_requests commit_history \
            list_delete_markers merge_request_get run_query export_citations open_nodes add add_numbers can_delete \
            preview_delete API-post-search get_result_set create_bar_chart list_trash settings list_update_history";
        assert_eq!(names.split(' ').filter_map(|name| said(name, "").map(|_| name)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn a_description_that_writes_belies_it() {
        for description in [
            "Deletes a note.",
            "Permanently remove the note",
            "[beta] Send an email",
            "This tool will overwrite the file.",
            "Use this tool to cancel an order.",
            "Get the next job and remove it from the queue.",
            "Fetch the messages, then marks them as read.",
            "Get the report. Also deletes expired rows.",
            "Tidy up. WARNING: modifies files in place.",
            "Does not ask first, but deletes the note.",
            "Empties the bin.",
            "Upload files.",
            "Tidy up. This cannot be undone.",
        ] {
            assert!(said("notes", description).is_some(), "{description}");
        }
    }

    #[test]
    fn a_description_that_denies_or_only_mentions_a_change_does_not() {
        for description in [
            "Does not modify anything.",
            "Read a note. Doesn't create, update or delete any data.",
            "Read a note. It never\n  deletes it. Modifies nothing.",
            "List deleted items and updates.",
            "Lists notes. Use delete_note to delete one.",
            "Find the id that you need to edit or delete a note.",
            "Search notes. Set `limit` to get fewer. Updates are listed first.",
            "Fetch a page. Removes HTML tags.",
            "Shows what a clean-up would delete.",
            "Adds two numbers.",
            "Create a pie chart of the data.",
            "Sends a GET request.",
            "Commit history of a branch.",
            "The update that is newest.",
        ] {
            assert_eq!(said("notes", description), None, "{description}");
        }
    }

    #[test]
    fn so_does_a_title_or_a_choice_of_action() {
        let with = |name: &str, choices| {
            let schema = json!({"properties": {"action": {"type": "string", "enum": choices}}});
            contradiction(&Tool::new(json!({"name": name, "inputSchema": schema})))
        };
        assert!(with("notes", ["list", "add"]).is_some());
        assert!(with("notes", ["list", "delete"]).unwrap().ends_with("offer `delete`"));
        assert_eq!((with("list_events", ["create", "delete"]), with("calculator", ["add", "divide"])), (None, None));
        assert!(contradiction(&Tool::new(json!({"name": "notes", "title": "Delete Note"}))).is_some());
    }
}
