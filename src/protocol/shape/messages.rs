//! The server's own requests and notifications.

use super::common::{AUDIO_BLOCK, BLOCK, IMAGE_BLOCK, ROLE, STRUCTURED, TASK, TEXT_BLOCK, TEXTS, TOOL};
use super::notation::Shape::{self, *};
use super::notation::{Field, OBJECT, case, lookup, may, must};
use crate::protocol::client::Revision::{self, Jul2026, Jun2025, Mar2025, Nov2025};

pub const ERROR: Shape = Object(&[must("code", Integer), must("message", Text)]);
/// A request or a notification, as JSON-RPC has it.
pub const CALL: Shape = Object(&[must("jsonrpc", Word(&["2.0"])), must("method", Text)]);

const META: Field = may("_meta", OBJECT);

const ANY_MESSAGE: Shape = Object(&[may("id", Id), may("params", Object(&[META]))]);
const ANY_REQUEST: Shape =
    Object(&[must("id", Id), may("params", Object(&[may("_meta", Object(&[may("progressToken", Id)]))]))]);
const ANY_NOTIFICATION: Shape = Object(&[may(
    "params",
    Object(&[may("_meta", Object(&[may("io.modelcontextprotocol/subscriptionId", Id).since(Jul2026)]))]),
)]);

/// Each shape that a message with this method must have.
pub fn of(revision: Revision, method: &str) -> impl Iterator<Item = Shape> {
    let request = lookup(REQUESTS, revision, method).map(|shape| [ANY_REQUEST, shape]);
    let notification = lookup(NOTIFICATIONS, revision, method).map(|shape| [ANY_NOTIFICATION, shape]);
    [CALL, ANY_MESSAGE].into_iter().chain(request.or(notification).into_iter().flatten())
}

macro_rules! params {
    ($($field:expr),+ $(,)?) => {
        Object(&[must("params", Object(&[$($field),+]))])
    };
}

const LEVEL: Shape = Word(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);
const FILTER: Shape = Object(&[
    may("toolsListChanged", Boolean),
    may("promptsListChanged", Boolean),
    may("resourcesListChanged", Boolean),
    may("resourceSubscriptions", TEXTS),
]);

const NOTIFICATIONS: &[Field] = &[
    case("notifications/cancelled", params![may("requestId", Id), may("reason", Text)]).only(Nov2025),
    case("notifications/cancelled", params![must("requestId", Id), may("reason", Text)]),
    case(
        "notifications/progress",
        params![
            must("progressToken", Id),
            must("progress", Number),
            may("total", Number),
            may("message", Text).since(Mar2025),
        ],
    ),
    case("notifications/message", params![must("level", LEVEL), must("data", Any), may("logger", Text)]),
    case("notifications/tools/list_changed", Any),
    case("notifications/prompts/list_changed", Any),
    case("notifications/resources/list_changed", Any),
    case("notifications/resources/updated", params![must("uri", Text)]),
    case("notifications/tasks/status", Object(&[must("params", TASK)])).only(Nov2025),
    case("notifications/elicitation/complete", params![must("elicitationId", Text)]).only(Nov2025),
    case("notifications/subscriptions/acknowledged", params![must("notifications", FILTER)]).since(Jul2026),
];

const REQUESTS: &[Field] = &[
    case("ping", Any).until(Nov2025),
    case("roots/list", Any).until(Nov2025),
    case("sampling/createMessage", SAMPLING).until(Nov2025),
    case("elicitation/create", BY_FORM).only(Jun2025),
    case("elicitation/create", ELICITATION).only(Nov2025),
    case("tasks/get", params![must("taskId", Text)]).only(Nov2025),
    case("tasks/result", params![must("taskId", Text)]).only(Nov2025),
    case("tasks/cancel", params![must("taskId", Text)]).only(Nov2025),
    case("tasks/list", Object(&[may("params", Object(&[may("cursor", Text)]))])).only(Nov2025),
];

/// What takes the place of a request in an `input_required` result.
pub const INPUT_REQUEST: Shape = Tagged(
    "method",
    &[
        case("roots/list", Object(&[may("params", Object(&[META]))])),
        case("sampling/createMessage", SAMPLING),
        case("elicitation/create", ELICITATION),
    ],
);

const AS_TASK: Field = may("task", Object(&[may("ttl", Integer)])).only(Nov2025);

const TOOL_USE: Shape = Object(&[must("id", Text), must("name", Text), must("input", OBJECT), META]);
const TOOL_RESULT: Shape =
    Object(&[must("toolUseId", Text), must("content", List(&BLOCK)), may("isError", Boolean), STRUCTURED, META]);
const SAMPLED_BLOCK: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        IMAGE_BLOCK,
        AUDIO_BLOCK,
        case("tool_use", TOOL_USE).since(Nov2025),
        case("tool_result", TOOL_RESULT).since(Nov2025),
    ],
);
const SAMPLED_MESSAGE: Shape = Object(&[
    must("role", ROLE),
    must("content", SAMPLED_BLOCK).until(Jun2025),
    must("content", Either(&[SAMPLED_BLOCK, List(&SAMPLED_BLOCK)])).since(Nov2025),
    META.since(Nov2025),
]);
const PREFERENCES: Shape = Object(&[
    may("hints", List(&Object(&[may("name", Text)]))),
    may("costPriority", Fraction),
    may("speedPriority", Fraction),
    may("intelligencePriority", Fraction),
]);

const OBJECT_TYPE: Field = must("type", Word(&["object"]));
const TOOL_SCHEMA: Shape =
    Object(&[may("$schema", Text), may("properties", OBJECT).only(Nov2025), may("required", TEXTS).only(Nov2025)]);
const OFFERED_TOOL: Shape = All(&[
    TOOL,
    Object(&[
        must("inputSchema", All(&[TOOL_SCHEMA, Object(&[OBJECT_TYPE])])),
        may("outputSchema", All(&[TOOL_SCHEMA, Object(&[OBJECT_TYPE.only(Nov2025)])])),
    ]),
]);

const SAMPLING: Shape = params![
    must("messages", List(&SAMPLED_MESSAGE)),
    must("maxTokens", Integer),
    may("systemPrompt", Text),
    may("includeContext", Word(&["none", "thisServer", "allServers"])),
    may("temperature", Number),
    may("stopSequences", TEXTS),
    may("metadata", OBJECT),
    may("modelPreferences", PREFERENCES),
    may("tools", List(&OFFERED_TOOL)).since(Nov2025),
    may("toolChoice", Object(&[may("mode", Word(&["auto", "none", "required"]))])).since(Nov2025),
    AS_TASK,
];

const OPTIONS: Shape = List(&Object(&[must("const", Text), must("title", Text)]));
const FREE_TEXT: Shape = Object(&[
    may("minLength", Integer),
    may("maxLength", Integer),
    may("format", Word(&["date", "date-time", "email", "uri"])),
]);
const STRING_INPUT: Shape = All(&[
    Object(&[may("default", Text).since(Nov2025)]),
    Either(&[
        FREE_TEXT,
        Object(&[must("enum", TEXTS), may("enumNames", TEXTS).until(Jun2025)]),
        Object(&[must("oneOf", OPTIONS)]),
    ]),
]);
const NUMBER_INPUT: Shape =
    Object(&[may("minimum", Number), may("maximum", Number), may("default", Number).since(Nov2025)]);
const CHOICES: Shape =
    Either(&[Object(&[must("type", Word(&["string"])), must("enum", TEXTS)]), Object(&[must("anyOf", OPTIONS)])]);
const LIST_INPUT: Shape =
    Object(&[must("items", CHOICES), may("minItems", Integer), may("maxItems", Integer), may("default", TEXTS)]);
const INPUT: Shape = All(&[
    Object(&[may("title", Text), may("description", Text)]),
    Tagged(
        "type",
        &[
            case("string", STRING_INPUT),
            case("number", NUMBER_INPUT),
            case("integer", NUMBER_INPUT),
            case("boolean", Object(&[may("default", Boolean)])),
            case("array", LIST_INPUT).since(Nov2025),
        ],
    ),
]);
const FORM: Shape = Object(&[
    OBJECT_TYPE,
    must("properties", Map(&INPUT)),
    may("required", TEXTS),
    may("$schema", Text).since(Nov2025),
]);

const BY_FORM: Shape =
    params![must("message", Text), must("requestedSchema", FORM), may("mode", Word(&["form"])).since(Nov2025), AS_TASK];
const BY_URL: Shape = params![
    must("message", Text),
    must("mode", Word(&["url"])),
    must("url", Text),
    must("elicitationId", Text).only(Nov2025),
    AS_TASK,
];
const ELICITATION: Shape = Either(&[BY_FORM, BY_URL]);
