//! The functions that a template can call.

use std::sync::Arc;

use fake::rand::rngs::StdRng;
use fake::rand::{RngExt, SeedableRng};
use handlebars::{
    Context, Handlebars, Helper, HelperDef, HelperResult, JsonRender, Output, RenderContext, RenderError,
    RenderErrorReason,
};
use parking_lot::Mutex;

use super::{clock, faker};

pub const SIZE_LIMIT: usize = 1 << 20;
/// For all that one scope renders, and all that its functions take and give.
const TOTAL_LIMIT: usize = 16 << 20;

const DIGITS: &str = "0123456789";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const SYMBOLS: &str = "!@#$%^&*()_+-=[]{}|;:,.<>?";
/// What a call counts as, however little it gives: each result is kept and searched for.
const BYTES_PER_CALL: usize = 1024;

pub struct Draws {
    pub random: StdRng,
    pub varying: Vec<(String, String)>,
    spent: usize,
}

impl Draws {
    pub fn seeded(seed: u64) -> Self {
        Self { random: StdRng::seed_from_u64(seed), varying: Vec::new(), spent: 0 }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), RenderError> {
        self.spent += bytes;
        if self.is_spent() { Err(too_large()) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.spent > TOTAL_LIMIT
    }

    /// A name that is taken gets the value's position, which is the same in every run.
    pub fn note(&mut self, name: &str, value: &str) {
        let is_taken = self.varying.iter().any(|(taken, _)| taken == name);
        let name = if is_taken { format!("{name}_{}", self.varying.len()) } else { name.to_owned() };
        self.varying.push((name, value.to_owned()));
    }
}

/// `None` if the result would be too large.
type Compute = fn(&Helper, &mut StdRng) -> Option<String>;

struct Function {
    compute: Compute,
    is_escaped: bool,
    draws: Arc<Mutex<Draws>>,
}

pub fn register(engine: &mut Handlebars, draws: &Arc<Mutex<Draws>>) {
    let functions: [(&str, bool, Compute); 8] = [
        ("randomValue", true, random_value),
        ("randomInt", true, random_int),
        ("randomDecimal", true, random_decimal),
        ("faker", true, |call, random| Some(faker::draw(&argument(call, 0), random))),
        ("now", true, |call, _| {
            let [offset, zone, format] = ["offset", "timezone", "format"].map(|name| option(call, name));
            Some(clock::show(jiff::Timestamp::now(), &offset, &zone, &format))
        }),
        ("cut", false, |call, _| replace(&argument(call, 0), &argument(call, 1), "")),
        ("replace", false, |call, _| replace(&argument(call, 0), &argument(call, 1), &argument(call, 2))),
        ("substring", false, |call, _| Some(substring(call))),
    ];
    for (name, is_escaped, compute) in functions {
        engine.register_helper(name, Box::new(Function { compute, is_escaped, draws: draws.clone() }));
    }
    // The library's own extras would hide variables of these names.
    for name in ["eq", "ne", "gt", "gte", "lt", "lte", "and", "or", "not", "len", "raw", "log"] {
        engine.unregister_helper(name);
    }
    engine.register_helper("equal", Box::new(Block(|call| argument(call, 0) == argument(call, 1))));
    // Every variable is text, which has no items. Loops over the library's own list literals would multiply.
    engine.register_helper("each", Box::new(Block(|_| false)));
}

impl HelperDef for Function {
    fn call<'reg: 'rc, 'rc>(
        &self,
        call: &Helper<'rc>,
        engine: &'reg Handlebars<'reg>,
        _: &'rc Context,
        state: &mut RenderContext<'reg, 'rc>,
        output: &mut dyn Output,
    ) -> HelperResult {
        let mut draws = self.draws.lock();
        let text = (self.compute)(call, &mut draws.random).ok_or_else(too_large)?;
        draws.spend(BYTES_PER_CALL + argument(call, 0).len() + text.len())?;
        let text = if self.is_escaped && !state.is_disable_escape() { engine.get_escape_fn()(&text) } else { text };
        draws.note(call.name(), &text);
        Ok(output.write(&text)?)
    }
}

/// Renders its block if the test holds, and else its `else`.
struct Block(fn(&Helper) -> bool);

impl HelperDef for Block {
    fn call<'reg: 'rc, 'rc>(
        &self,
        call: &Helper<'rc>,
        engine: &'reg Handlebars<'reg>,
        values: &'rc Context,
        state: &mut RenderContext<'reg, 'rc>,
        output: &mut dyn Output,
    ) -> HelperResult {
        let block = if self.0(call) { call.template() } else { call.inverse() };
        block.map_or(Ok(()), |block| handlebars::Renderable::render(block, engine, values, state, output))
    }
}

fn too_large() -> RenderError {
    RenderErrorReason::Other("too large".to_owned()).into()
}

fn argument(call: &Helper, position: usize) -> String {
    call.param(position).map(|given| given.value().render()).unwrap_or_default()
}

fn option(call: &Helper, name: &str) -> String {
    call.hash_get(name).map(|given| given.value().render()).unwrap_or_default()
}

fn decimal(call: &Helper, name: &str) -> Option<f64> {
    option(call, name).trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn whole(call: &Helper, name: &str) -> Option<i64> {
    option(call, name).trim().parse().ok().or_else(|| decimal(call, name).map(|number| number as i64))
}

fn random_value(call: &Helper, random: &mut StdRng) -> Option<String> {
    let length = usize::try_from(whole(call, "length").unwrap_or(10)).unwrap_or(0);
    let mut draw = |alphabets: &[&str]| {
        let alphabet: Vec<char> = alphabets.concat().chars().collect();
        (length <= SIZE_LIMIT).then(|| (0..length).map(|_| alphabet[random.random_range(0..alphabet.len())]).collect())
    };
    let value: String = match option(call, "type").to_uppercase().as_str() {
        "ALPHABETIC" => draw(&[LETTERS])?,
        "NUMERIC" => draw(&[DIGITS])?,
        "HEXADECIMAL" => draw(&[DIGITS, "abcdef"])?,
        "ALPHANUMERIC_AND_SYMBOLS" => draw(&[LETTERS, DIGITS, SYMBOLS])?,
        "UUID" => faker::uuid(random),
        _ => draw(&[LETTERS, DIGITS])?,
    };
    let is_upper = !["", "false", "0"].contains(&option(call, "uppercase").as_str());
    Some(if is_upper { value.to_uppercase() } else { value })
}

fn random_int(call: &Helper, random: &mut StdRng) -> Option<String> {
    let (lower, upper) = (whole(call, "lower").unwrap_or(0), whole(call, "upper").unwrap_or(100));
    Some(random.random_range(lower.min(upper)..=lower.max(upper)).to_string())
}

fn random_decimal(call: &Helper, random: &mut StdRng) -> Option<String> {
    let (lower, upper) = (decimal(call, "lower").unwrap_or(0.0), decimal(call, "upper").unwrap_or(100.0));
    let share: f64 = random.random();
    Some(format!("{:.2}", lower * (1.0 - share) + upper * share))
}

fn replace(text: &str, old: &str, new: &str) -> Option<String> {
    if old.is_empty() {
        return Some(text.to_owned());
    }
    (text.matches(old).count().saturating_mul(new.len()) <= SIZE_LIMIT).then(|| text.replace(old, new))
}

fn substring(call: &Helper) -> String {
    let text = argument(call, 0);
    let bound = |name| whole(call, name).map(|index| usize::try_from(index).unwrap_or(0).min(text.len()));
    let start = bound("start").unwrap_or(0);
    let end = bound("end").unwrap_or(text.len()).max(start);
    String::from_utf8_lossy(&text.as_bytes()[start..end]).into_owned()
}
