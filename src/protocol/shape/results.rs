//! The result of each method.

use super::common::{IMPLEMENTATION, PROMPT, RESOURCE, ROLE, STRUCTURED, TASK, TEMPLATE, TEXTS, TOOL};
use super::messages::INPUT_REQUEST;
use super::notation::Shape::{self, *};
use super::notation::{Field, OBJECT, case, lookup, may, must};
use crate::protocol::client::Revision::{self, Jul2026, Mar2025, Nov2025};

const META_KEYS: Shape = Object(&[may("io.modelcontextprotocol/serverInfo", IMPLEMENTATION).since(Jul2026)]);
const META: Field = may("_meta", META_KEYS);
const CURSOR: Field = may("nextCursor", Text);

pub const EMPTY: Shape = Object(&[META]);
pub const TASK_CREATED: Shape = Object(&[must("task", TASK), META]);
pub const INPUT_REQUIRED: Shape = Object(&[may("inputRequests", Map(&INPUT_REQUEST)), may("requestState", Text), META]);

/// The least that makes a `tools/list` result usable.
pub const NAMED_TOOLS: Shape = Object(&[must("tools", List(&Object(&[must("name", Text)])))]);

const LIST_CHANGED: Field = may("listChanged", Boolean);
const TASK_REQUESTS: Shape = Object(&[may("tools", Object(&[may("call", OBJECT)]))]);
const CAPABILITIES: Shape = Object(&[
    may("tools", Object(&[LIST_CHANGED])),
    may("prompts", Object(&[LIST_CHANGED])),
    may("resources", Object(&[LIST_CHANGED, may("subscribe", Boolean)])),
    may("logging", OBJECT),
    may("experimental", Map(&OBJECT)),
    may("completions", OBJECT).since(Mar2025),
    may("tasks", Object(&[may("list", OBJECT), may("cancel", OBJECT), may("requests", TASK_REQUESTS)])).only(Nov2025),
    may("extensions", Map(&OBJECT)).since(Jul2026),
]);

const OPENING: Shape = Object(&[must("capabilities", CAPABILITIES), may("instructions", Text), META]);
const INITIALIZE: Shape = All(&[OPENING, Object(&[must("protocolVersion", Text), must("serverInfo", IMPLEMENTATION)])]);
const DISCOVER: Shape = All(&[OPENING, Object(&[must("supportedVersions", TEXTS)])]);

const MESSAGE: Shape = Object(&[must("role", ROLE), must("content", Any)]);
const COMPLETION: Shape = Object(&[must("values", TEXTS), may("total", Integer), may("hasMore", Boolean)]);
const SUBSCRIPTION: Shape = Object(&[must("io.modelcontextprotocol/subscriptionId", Id)]);

const RESULTS: &[Field] = &[
    case("initialize", INITIALIZE).until(Nov2025),
    case("server/discover", DISCOVER).since(Jul2026),
    case("tools/list", Object(&[must("tools", List(&TOOL)), CURSOR, META])),
    case("prompts/list", Object(&[must("prompts", List(&PROMPT)), CURSOR, META])),
    case("resources/list", Object(&[must("resources", List(&RESOURCE)), CURSOR, META])),
    case("resources/templates/list", Object(&[must("resourceTemplates", List(&TEMPLATE)), CURSOR, META])),
    case("tools/call", Object(&[must("content", List(&Any)), may("isError", Boolean), STRUCTURED, META])),
    case("prompts/get", Object(&[must("messages", List(&MESSAGE)), may("description", Text), META])),
    case("resources/read", Object(&[must("contents", List(&Any)), META])),
    case("completion/complete", Object(&[must("completion", COMPLETION), META])),
    case("tasks/get", All(&[TASK, EMPTY])).only(Nov2025),
    case("tasks/cancel", All(&[TASK, EMPTY])).only(Nov2025),
    case("tasks/list", Object(&[must("tasks", List(&TASK)), CURSOR, META])).only(Nov2025),
    case("subscriptions/listen", Object(&[must("_meta", All(&[META_KEYS, SUBSCRIPTION]))])).since(Jul2026),
];

pub fn of(revision: Revision, method: &str) -> Shape {
    lookup(RESULTS, revision, method).unwrap_or(EMPTY)
}
