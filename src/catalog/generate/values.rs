//! Plausible values for an argument, the likeliest first, from all that is known so far.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::str::FromStr;

use serde_json::{Value, json};

use super::harvest::{Harvested, harvest};
use super::pool::{GOOD_FIT, Pool, cast, is_identifier};
use super::{distinct, meaning, prose};
use crate::catalog::{Role, Tool, Verb};
use crate::sandbox::samples;
use crate::schema::{Kind, Location};
use crate::util::placeholders::Placeholders;
use crate::util::secrets::Secrets;
use crate::util::text::nouns;

const ACCEPTED_PER_NAME: usize = 2;
const GIVEN_FILES: usize = 3;
const LESSONS_PER_ARGUMENT: usize = 12;

/// `TOOL.ARG=JSON`, from the user.
#[derive(Debug, Clone)]
pub struct Supplied {
    /// A tool's name may hold dots too, so the two are told apart once the tools are known.
    pub target: String,
    value: Value,
}

/// A tool's name and an argument's pointer.
type Argument = (String, String);
type OffersByPointer = HashMap<String, Rc<[Value]>>;

#[derive(Clone)]
pub struct Values {
    placeholders: Placeholders,
    secrets: Secrets,
    supplied: Vec<Supplied>,
    /// The user's own fixture files.
    given: Vec<PathBuf>,
    pool: Pool,
    /// By argument name, the first values with which any tool succeeded.
    accepted: HashMap<String, Vec<Value>>,
    /// What rejections and completions said an argument takes.
    lessons: HashMap<Argument, Vec<Value>>,
    /// Working out the offers reads every description, and they only change when something is learnt.
    offers: RefCell<HashMap<String, OffersByPointer>>,
}

impl FromStr for Supplied {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (target, value) =
            text.split_once('=').filter(|(target, _)| target.contains('.')).ok_or("give it as TOOL.ARG=JSON")?;
        match serde_json::from_str(value) {
            Ok(value) => Ok(Self { target: target.to_owned(), value }),
            Err(_) if value.starts_with(['{', '[', '"']) => Err("the value starts like JSON, but is not JSON"),
            // The shell has eaten the quotes.
            Err(_) => Ok(Self { target: target.to_owned(), value: value.into() }),
        }
    }
}

impl Supplied {
    /// Whether the value at `pointer` is the supplied one, or a part of it.
    pub fn covers(&self, tool: &Tool, pointer: &str, value: &Value) -> bool {
        let part = self.pointer_in(tool).and_then(|own| self.value.pointer(pointer.strip_prefix(&own)?));
        part.is_some_and(|part| part == value || value.as_str() == Some(&part.to_string()))
    }

    pub fn is_for(&self, tool: &Tool, location: &Location) -> bool {
        self.pointer_in(tool).is_some_and(|pointer| pointer == location.pointer.replace('.', "/"))
    }

    fn pointer_in(&self, tool: &Tool) -> Option<String> {
        let argument = self.target.strip_prefix(&tool.name).or(self.target.strip_prefix('*'));
        argument.map(|argument| argument.replace('.', "/"))
    }
}

impl Values {
    pub fn new(placeholders: Placeholders, secrets: Secrets, supplied: Vec<Supplied>, given: Vec<PathBuf>) -> Self {
        Self {
            placeholders,
            secrets,
            supplied,
            given,
            pool: Pool::default(),
            accepted: HashMap::new(),
            lessons: HashMap::new(),
            offers: RefCell::default(),
        }
    }

    /// Grows when there is something new to try.
    pub fn knowledge(&self) -> usize {
        self.pool.len() + self.accepted.len()
    }

    /// Takes in a tool's first success: what it was given, and what it gave.
    pub fn succeeded(&mut self, tool: &Tool, arguments: &Value, yields: &[Harvested]) {
        for (name, value) in arguments.as_object().into_iter().flatten() {
            let known = self.accepted.entry(name.clone()).or_default();
            known.extend((known.len() < ACCEPTED_PER_NAME && !known.contains(value)).then(|| value.clone()));
        }
        self.offers.get_mut().clear();
        let given = if tool.reads_only() { Vec::new() } else { harvest(&arguments.to_string(), &Value::Null) };
        // An id that we made up names nothing, unless this call made the thing.
        let sent = crate::util::json::strings(arguments);
        let is_made_up = |item: &Harvested| {
            item.key.last().is_some_and(|last| last == "id")
                && sent.contains(&crate::util::json::text(&item.value))
                && tool.verb != Verb::Create
        };
        self.remember(tool, &yields.iter().chain(&given).filter(|item| !is_made_up(item)).cloned().collect::<Vec<_>>());
    }

    pub fn remember(&mut self, source: &Tool, harvest: &[Harvested]) {
        let before = self.pool.len();
        for item in harvest.iter().filter(|item| !self.secrets.appear_in(&item.value.to_string())) {
            self.pool.add(source, item);
        }
        if self.pool.len() > before {
            self.offers.get_mut().clear();
        }
    }

    /// Keeps those of the values that the argument could take, and returns them.
    pub fn learn(&mut self, tool: &Tool, location: &Location, values: &[Value]) -> Vec<Value> {
        let is_public = |value: &&Value| !self.secrets.appear_in(&value.to_string());
        let fitting: Vec<_> = values
            .iter()
            .filter(is_public)
            .filter(|value| !value.is_number() || location.accepts(Kind::Integer))
            .filter_map(|value| cast(value, location))
            .collect();
        let argument = (tool.name.clone(), location.pointer.clone());
        self.offers.get_mut().get_mut(&tool.name).map(|offers| offers.remove(&location.pointer));
        let lessons = self.lessons.entry(argument).or_default();
        *lessons = distinct(lessons.iter().chain(&fitting).cloned()).into_iter().take(LESSONS_PER_ARGUMENT).collect();
        fitting
    }

    pub fn supplied(&self, tool: &Tool, location: &Location) -> Option<Value> {
        let value = self
            .placeholders
            .expand_value(&self.supplied.iter().rfind(|supplied| supplied.is_for(tool, location))?.value);
        Some(cast(&value, location).unwrap_or(value))
    }

    /// Whether the user or the server has named a value for this very argument.
    pub fn is_known(&self, tool: &Tool, location: &Location) -> bool {
        let refers = is_identifier(&nouns(&location.name))
            && self.pool.offers(tool, location).first().is_some_and(|(fit, _)| *fit >= GOOD_FIT);
        refers || self.supplied(tool, location).is_some()
    }

    pub fn plausible(&self, tool: &Tool, location: &Location) -> Vec<Value> {
        self.offers(tool, location).to_vec()
    }

    /// The same, without a copy.
    pub fn offers(&self, tool: &Tool, location: &Location) -> Rc<[Value]> {
        let mut known = self.offers.borrow_mut();
        if let Some(offers) = known.get(&tool.name).and_then(|offers| offers.get(&location.pointer)) {
            return offers.clone();
        }
        let offers: Rc<[Value]> = self.work_out(tool, location).into();
        known.entry(tool.name.clone()).or_default().insert(location.pointer.clone(), offers.clone());
        offers
    }

    fn work_out(&self, tool: &Tool, location: &Location) -> Vec<Value> {
        let supplied: Vec<_> = self.supplied(tool, location).into_iter().collect();
        let declared: Vec<_> =
            location.examples.iter().chain(&location.default).filter(|value| !value.is_null()).cloned().collect();
        if !location.choices.is_empty() {
            return distinct([supplied, declared, location.choices.clone()].concat());
        }
        let meant: Vec<_> = meaning::of(tool, location)
            .into_iter()
            .flat_map(|meaning| &meaning.valid)
            .map(|value| self.placeholders.expand_value(value))
            .filter(|value| location.accepts(Kind::of(value)))
            .collect();
        let quoted =
            [prose::offered(&location.description), prose::documented(tool.description(), &location.name)].concat();
        let quoted: Vec<_> = quoted
            .iter()
            .flat_map(|value| {
                if location.is_item && value.is_array() && !location.accepts(Kind::Array) {
                    crate::util::json::items(value)
                } else {
                    std::slice::from_ref(value)
                }
            })
            .filter_map(|value| cast(value, location))
            .collect();
        let taught = self.lessons.get(&(tool.name.clone(), location.pointer.clone())).cloned().unwrap_or_default();
        // A tool that makes something wants a name that is not taken.
        let names_new_thing = tool.verb == Verb::Create
            && !location.name.to_lowercase().ends_with("id")
            && nouns(&location.name).iter().all(|word| word == "name" || tool.title.contains(word.as_str()));
        let (fitting, loose): (Vec<_>, Vec<_>) =
            self.pool.offers(tool, location).into_iter().partition(|(fit, _)| *fit >= GOOD_FIT && !names_new_thing);
        let [fitting, loose] =
            [fitting, loose].map(|offers| offers.into_iter().map(|(_, value)| value).collect::<Vec<_>>());
        let plain: Vec<_> =
            [json!("sample"), json!(1), json!(0), json!(2), json!(3), json!(4), json!(false), json!(true), json!("1")]
                .into_iter()
                .filter(|value| location.accepts(Kind::of(value)))
                .collect();
        let mut ranked = match tool.role(&location.pointer) {
            // The author's example names something that does not exist here.
            Role::Path => [supplied, self.with_given_files(meant), fitting, declared, quoted, taught].concat(),
            Role::Url => [supplied, fitting, meant, declared, quoted, loose, taught].concat(),
            _ if is_identifier(&nouns(&location.name)) && !names_new_thing => {
                [supplied, fitting, declared, quoted, meant, loose, taught, plain].concat()
            }
            _ => [supplied, declared, quoted, fitting, meant, taught, plain, loose].concat(),
        };
        // What worked under the same name in another tool is the best second guess.
        let accepted = self
            .accepted
            .get(&location.name)
            .into_iter()
            .flatten()
            .filter(|value| !location.is_item && location.accepts(Kind::of(value)))
            .cloned();
        let second = ranked.len().min(1);
        ranked.splice(second..second, accepted);
        distinct(ranked)
    }

    /// Puts the user's files of the kind that is wanted before ours, and a few of their others after.
    fn with_given_files(&self, ours: Vec<Value>) -> Vec<Value> {
        let is_laid_out = |path: &PathBuf| samples::files().iter().any(|file| path.ends_with(file.name));
        let wanted = ours.first().and_then(Value::as_str).map(PathBuf::from).filter(is_laid_out);
        let is_wanted = |path: &&PathBuf| {
            path.extension().is_some() && wanted.as_ref().is_some_and(|wanted| wanted.extension() == path.extension())
        };
        let (same, other): (Vec<_>, Vec<_>) = self.given.iter().partition(is_wanted);
        let absolute = |paths: Vec<&PathBuf>| {
            paths
                .iter()
                .take(GIVEN_FILES)
                .map(|path| format!("{}/{}", self.placeholders.fixture, path.display()).into())
                .collect::<Vec<Value>>()
        };
        [absolute(same), super::interleave(vec![ours, absolute(other)])].concat()
    }

    /// Values that are nearly right for what the argument means, and costly ones if those are allowed.
    pub fn awkward(&self, tool: &Tool, location: &Location, costly: bool) -> Vec<Value> {
        let meanings = meaning::of(tool, location).into_iter().take(2);
        let values = meanings.flat_map(|meaning| {
            let costly_values = if costly { meaning.costly.iter().collect() } else { Vec::new() };
            super::interleave(vec![meaning.near.iter().collect(), costly_values])
        });
        distinct(values.map(|value| self.placeholders.expand_value(value)))
    }
}
