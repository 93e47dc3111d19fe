//! What a tool's name says that it does.

use crate::util::text::has;

/// What a name says of a tool's effect, in the order in which tools are best called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Read,
    Unknown,
    Change,
    /// Ends a thing's life without removing it.
    Finish,
    Delete,
}

impl Verb {
    pub(super) fn of(title: &str) -> Self {
        // `get_commit` reads, but `get_or_create` and `read_and_delete` do not: each clause has its own verb.
        let clauses = title.split(" and ").flat_map(|part| part.split(" or ")).flat_map(|part| part.split(" then "));
        let of_clause = |clause: &str| {
            let mut verbs = clause.split(' ').filter_map(|word| Some((word, verb(word)?)));
            match verbs.next() {
                // A reading word may be a noun, as in `todo_list_add`, and a writing one too, as in `get_commit`.
                Some((reader, Self::Read)) => {
                    let may_be_noun = |word: &str| is_also_noun(word) && !["status", "info", "stat"].contains(&reader);
                    verbs
                        .filter(|(word, _)| !may_be_noun(word))
                        .map(|(_, verb)| verb)
                        .find(|verb| *verb != Self::Read)
                        .unwrap_or(Self::Read)
                }
                first => first.map_or(Self::Unknown, |(_, verb)| verb),
            }
        };
        clauses.map(of_clause).filter(|verb| *verb != Self::Read).max().unwrap_or(Self::Read)
    }
}

#[rustfmt::skip]
fn verb(word: &str) -> Option<Verb> {
    match word {
        _ if has!(word, "get|list|read|search|find|describe|show|view|lookup|look|count|retrieve|inspect|fetch|query|stat|info|status|peek|browse|ls|cat|grep|whoami") => Some(Verb::Read),
        _ if has!(word, "create|add|new|make|insert|open|init|start|register|store|remember|mkdir|post|put|upsert|connect|load|import") => Some(Verb::Create),
        _ if has!(word, "delete|remove|rm|del|drop|clear|purge|reset|destroy|close|kill|stop|cancel|forget|wipe|erase|truncate|terminate|revoke|disconnect|shutdown|prune") => Some(Verb::Delete),
        _ if has!(word, "mark|complete|finish|approve|archive|lock|finalize|submit|publish|protect") => Some(Verb::Finish),
        _ if has!(word, "set|update|write|edit|modify|patch|move|rename|copy|save|send|run|exec|execute|eval|evaluate|apply|toggle|enable|disable|commit|push|pop|merge|deploy|install|upload|download|export|pay|buy|transfer|append|replace|restart|trigger|increment|decrement|sync|refresh|rotate|consume|dequeue|claim|unlock|ack|acknowledge|notify|reply|flush|refund|charge|mutate") => Some(Verb::Change),
        _ => None,
    }
}

#[rustfmt::skip]
fn is_also_noun(word: &str) -> bool {
    has!(word, "commit|run|post|patch|merge|lock|store|import|export|reply|open|new|start|load|archive|download|upload|transfer|trigger|deploy|install|refund|charge|claim|eval|complete")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::Tool;

    #[test]
    fn names_give_verbs() {
        let cases = [
            ("get_commit", Verb::Read),
            ("slack_list_channels", Verb::Read),
            ("git_status", Verb::Read),
            ("update_status", Verb::Change),
            ("get_or_create_user", Verb::Create),
            ("read_and_delete", Verb::Delete),
            ("search_and_frobnicate", Verb::Unknown),
            ("todo_list_add", Verb::Create),
            ("list_delete", Verb::Delete),
            ("search_replace", Verb::Change),
            ("status_update", Verb::Change),
            ("todo_list_add_item", Verb::Create),
            ("list_open_issues", Verb::Read),
            ("frobnicate", Verb::Unknown),
        ];
        for (name, verb) in cases {
            assert_eq!(Tool::new(json!({"name": name})).verb, verb, "{name}");
        }
    }
}
