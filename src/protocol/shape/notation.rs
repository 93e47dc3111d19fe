//! A small notation for shapes that change from one revision to the next.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use crate::protocol::client::Revision;
use crate::util::json::Members;
use crate::util::text::excerpt;

/// The error is a short sentence that names the JSON path.
pub type Checked = Result<(), String>;

#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Null,
    Text,
    Base64,
    Boolean,
    Integer,
    Number,
    /// A number from 0 to 1.
    Fraction,
    /// A string or an integer.
    Id,
    /// One of these strings.
    Word(&'static [&'static str]),
    List(&'static Shape),
    /// An object whose values are all alike.
    Map(&'static Shape),
    Object(&'static [Field]),
    /// An object whose string at the key names one of the cases.
    Tagged(&'static str, &'static [Field]),
    All(&'static [Shape]),
    Either(&'static [Shape]),
}

/// Outside its revisions, a field is unknown like any other, and a case does not exist.
#[derive(Clone, Copy)]
pub struct Field {
    name: &'static str,
    shape: Shape,
    is_required: bool,
    first: Revision,
    last: Revision,
}

pub const OBJECT: Shape = Shape::Object(&[]);
const MISSING: &str = "is missing";

pub const fn must(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, is_required: true, first: Revision::Nov2024, last: Revision::NEWEST }
}

pub const fn may(name: &'static str, shape: Shape) -> Field {
    Field { is_required: false, ..must(name, shape) }
}

pub const fn case(name: &'static str, shape: Shape) -> Field {
    must(name, shape)
}

impl Field {
    pub const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }

    pub const fn only(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }

    fn is_in(&self, revision: Revision) -> bool {
        (self.first..=self.last).contains(&revision)
    }
}

/// The first case of that name in the revision.
pub fn lookup(cases: &[Field], revision: Revision, name: &str) -> Option<Shape> {
    cases.iter().find(|case| case.name == name && case.is_in(revision)).map(|case| case.shape)
}

/// The path is built on the way back up, so that a sound message does not pay for it.
struct Flaw {
    /// The innermost first.
    steps: Vec<String>,
    complaint: String,
}

impl Flaw {
    fn new(complaint: impl Into<String>) -> Self {
        Self { steps: Vec::new(), complaint: complaint.into() }
    }

    fn at(mut self, step: String) -> Self {
        self.steps.push(step);
        self
    }

    fn under(self, key: &str) -> Self {
        self.at(format!(".{}", excerpt(key, 60)))
    }
}

impl Shape {
    /// `root` is the path of `value` in its message.
    pub fn check(self, revision: Revision, root: impl std::fmt::Display, value: &Value) -> Checked {
        self.fit(revision, value).map_err(|Flaw { steps, complaint }| {
            let path: String = [root.to_string()].into_iter().chain(steps.into_iter().rev()).collect();
            match path.trim_start_matches('.') {
                "" => format!("the message {complaint}"),
                path => format!("`{path}` {complaint}"),
            }
        })
    }

    /// No shape contains itself, so the depth is the shape's and never the value's.
    fn fit(self, revision: Revision, value: &Value) -> Result<(), Flaw> {
        let expect = |holds: bool, what: &str| if holds { Ok(()) } else { Err(Flaw::new(format!("is not {what}"))) };
        let members = || value.as_object().ok_or_else(|| Flaw::new("is not an object"));
        let is_integer = || value.as_f64().is_some_and(|number| number.fract() == 0.0);
        match self {
            Self::Any => Ok(()),
            Self::Null => expect(value.is_null(), "null"),
            Self::Text => expect(value.is_string(), "a string"),
            Self::Base64 => expect(value.as_str().is_some_and(is_base64), "Base64"),
            Self::Boolean => expect(value.is_boolean(), "a boolean"),
            Self::Integer => expect(is_integer(), "an integer"),
            Self::Number => expect(value.is_number(), "a number"),
            Self::Fraction => {
                expect(value.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number)), "a number from 0 to 1")
            }
            Self::Id => expect(value.is_string() || is_integer(), "a string or an integer"),
            Self::Word(words) if value.as_str().is_some_and(|word| words.contains(&word)) => Ok(()),
            Self::Word(words) => Err(Flaw::new(format!("is not \"{}\"", words.join("\" or \"")))),
            Self::List(shape) => {
                let mut items = value.as_array().ok_or_else(|| Flaw::new("is not a list"))?.iter().enumerate();
                items.try_for_each(|(at, item)| shape.fit(revision, item).map_err(|flaw| flaw.at(format!("[{at}]"))))
            }
            Self::Map(shape) => members()?
                .iter()
                .try_for_each(|(key, member)| shape.fit(revision, member).map_err(|flaw| flaw.under(key))),
            Self::Object(fields) => {
                let members = members()?;
                fields.iter().filter(|field| field.is_in(revision)).try_for_each(|field| {
                    let fits = match members.member(field.name) {
                        Some(member) => field.shape.fit(revision, member),
                        None if field.is_required => Err(Flaw::new(MISSING)),
                        None => Ok(()),
                    };
                    fits.map_err(|flaw| flaw.under(field.name))
                })
            }
            Self::Tagged(key, cases) => {
                let tag = members()?.member(key).ok_or_else(|| Flaw::new(MISSING).under(key))?;
                let unknown = || format!("is {}, which {revision} does not define", excerpt(&tag.to_string(), 40));
                let shape = tag.as_str().and_then(|tag| lookup(cases, revision, tag));
                shape.ok_or_else(|| Flaw::new(unknown()).under(key))?.fit(revision, value)
            }
            Self::All(shapes) => shapes.iter().try_for_each(|shape| shape.fit(revision, value)),
            Self::Either(shapes) => {
                let mut flaws = Vec::new();
                for shape in shapes {
                    let Err(flaw) = shape.fit(revision, value) else { return Ok(()) };
                    flaws.push(flaw);
                }
                // The one that was meant is likely the one that got furthest; of equals, the first.
                let progress = |flaw: &Flaw| (flaw.steps.len(), flaw.complaint != MISSING);
                flaws.into_iter().rev().max_by_key(progress).map_or(Ok(()), Err)
            }
        }
    }
}

/// As lenient as the decoders in clients: line breaks and missing padding do no harm.
fn is_base64(text: &str) -> bool {
    let digits: String = text.trim_end().trim_end_matches('=').split_ascii_whitespace().collect();
    STANDARD_NO_PAD.decode(digits).is_ok()
}
