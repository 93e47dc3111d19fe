//! Parts that several messages share: content, and the things that a server lists.

use super::notation::Shape::{self, *};
use super::notation::{Field, OBJECT, case, may, must};
use crate::protocol::client::Revision::{Jun2025, Mar2025, Nov2025};

pub const TEXTS: Shape = List(&Text);
pub const ROLE: Shape = Word(&["user", "assistant"]);

const META: Field = may("_meta", OBJECT).since(Jun2025);
const TITLE: Field = may("title", Text).since(Jun2025);

const ANNOTATIONS: Field = may(
    "annotations",
    Object(&[may("audience", List(&ROLE)), may("priority", Fraction), may("lastModified", Text).since(Jun2025)]),
);

const ICON: Shape =
    Object(&[must("src", Text), may("mimeType", Text), may("sizes", TEXTS), may("theme", Word(&["dark", "light"]))]);
const ICONS: Field = may("icons", List(&ICON)).since(Nov2025);

pub const IMPLEMENTATION: Shape = Object(&[
    must("name", Text),
    must("version", Text),
    TITLE,
    ICONS,
    may("description", Text).since(Nov2025),
    may("websiteUrl", Text).since(Nov2025),
]);

const LISTED: Shape = Object(&[must("name", Text), may("description", Text), TITLE, ICONS, META]);

pub const RESOURCE: Shape =
    All(&[LISTED, Object(&[must("uri", Text), may("mimeType", Text), may("size", Integer), ANNOTATIONS])]);
pub const TEMPLATE: Shape = All(&[LISTED, Object(&[must("uriTemplate", Text), may("mimeType", Text), ANNOTATIONS])]);

const ARGUMENT: Shape = Object(&[must("name", Text), may("description", Text), may("required", Boolean), TITLE]);
pub const PROMPT: Shape = All(&[LISTED, Object(&[may("arguments", List(&ARGUMENT))])]);

const HINTS: Shape = Object(&[
    may("title", Text),
    may("readOnlyHint", Boolean),
    may("destructiveHint", Boolean),
    may("idempotentHint", Boolean),
    may("openWorldHint", Boolean),
]);
const EXECUTION: Shape = Object(&[may("taskSupport", Word(&["forbidden", "optional", "required"]))]);
/// Without its schemas.
pub const TOOL: Shape =
    All(&[LISTED, Object(&[may("annotations", HINTS).since(Mar2025), may("execution", EXECUTION).only(Nov2025)])]);

pub const CONTENTS: Shape = All(&[
    Object(&[must("uri", Text), may("mimeType", Text), META]),
    Either(&[Object(&[must("text", Text)]), Object(&[must("blob", Base64)])]),
]);

const MEDIA: Shape = Object(&[must("mimeType", Text), must("data", Base64), ANNOTATIONS, META]);
pub const TEXT_BLOCK: Field = case("text", Object(&[must("text", Text), ANNOTATIONS, META]));
pub const IMAGE_BLOCK: Field = case("image", MEDIA);
pub const AUDIO_BLOCK: Field = case("audio", MEDIA).since(Mar2025);

pub const BLOCK: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        IMAGE_BLOCK,
        AUDIO_BLOCK,
        case("resource", Object(&[must("resource", CONTENTS), ANNOTATIONS, META])),
        case("resource_link", RESOURCE).since(Jun2025),
    ],
);

/// Later revisions allow any JSON.
pub const STRUCTURED: Field = may("structuredContent", OBJECT).since(Jun2025).until(Nov2025);

pub const TASK: Shape = Object(&[
    must("taskId", Text),
    must("status", Word(&["working", "input_required", "completed", "failed", "cancelled"])),
    must("createdAt", Text),
    must("lastUpdatedAt", Text),
    must("ttl", Either(&[Integer, Null])),
    may("statusMessage", Text),
    may("pollInterval", Integer),
]);
