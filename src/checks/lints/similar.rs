//! Tools that a model cannot tell apart. Each is compared with a few neighbours, so the work grows as n log n.

use std::collections::{BTreeSet, HashMap};

use super::lint::Hit;
use crate::catalog::Tool;
use crate::util::text::{excerpt, head, words};

const NEIGHBOURS: usize = 6;
const DESCRIPTION_LENGTH: usize = 2000;
const SHARED_WORDS: f64 = 0.85;
const NAME_LIKENESS: f64 = 0.75;

struct Profile<'a> {
    index: usize,
    tool: &'a Tool,
    /// In lower case, without separators.
    name: String,
    words: BTreeSet<String>,
    arguments: BTreeSet<&'a String>,
}

/// For each tool, how it resembles an earlier one.
pub fn lookalikes(tools: &[&Tool]) -> Vec<Option<Hit>> {
    let mut profiles: Vec<_> = tools.iter().enumerate().map(|(index, tool)| Profile::new(index, tool)).collect();
    let mut hits = HashMap::new();
    let mut record = |earlier: &Profile, later: &Profile, pointer: &str| {
        hits.entry(later.index).or_insert_with(|| Hit::at(pointer, format!("`{}`", excerpt(&earlier.tool.name, 60))));
    };
    let (mut names, mut descriptions) = (HashMap::new(), HashMap::new());
    for profile in &profiles {
        let description = profile.tool.description().trim();
        let first = *names.entry(&profile.name).or_insert(profile);
        if first.index != profile.index && !profile.name.is_empty() {
            record(first, profile, "/name");
        }
        let first = *descriptions.entry(description).or_insert(profile);
        if first.index != profile.index && !description.is_empty() {
            record(first, profile, "/description");
        }
    }
    profiles.sort_by(|a, b| (&a.arguments, &a.name).cmp(&(&b.arguments, &b.name)));
    for (position, one) in profiles.iter().enumerate() {
        for other in profiles.iter().skip(position + 1).take(NEIGHBOURS).filter(|other| one.resembles(other)) {
            let (earlier, later) = if one.index < other.index { (one, other) } else { (other, one) };
            record(earlier, later, "/description");
        }
    }
    (0..tools.len()).map(|index| hits.remove(&index)).collect()
}

impl<'a> Profile<'a> {
    fn new(index: usize, tool: &'a Tool) -> Self {
        let properties = tool.definition["inputSchema"]["properties"].as_object();
        Self {
            index,
            tool,
            name: tool.title.replace(' ', ""),
            words: words(head(tool.description(), DESCRIPTION_LENGTH)).into_iter().collect(),
            arguments: properties.into_iter().flat_map(|properties| properties.keys()).collect(),
        }
    }

    fn resembles(&self, other: &Self) -> bool {
        if self.words.is_empty() || self.arguments != other.arguments {
            return false;
        }
        let shared = self.words.intersection(&other.words).count();
        let all = self.words.len() + other.words.len() - shared;
        shared as f64 >= SHARED_WORDS * all as f64
            && strsim::normalized_levenshtein(&self.name, &other.name) >= NAME_LIKENESS
    }
}
