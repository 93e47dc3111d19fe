//! Joins the results of shards.

use std::collections::BTreeMap;

use super::record::Record;
use super::roster::{Roster, Shard};
use super::store::{Store, StoreError};
use crate::util::text::clip;

/// Puts the results of `parts` into `whole`, or nothing if they conflict. Returns the names that have no result, by
/// their shard.
pub fn merge(
    parts: &[Store],
    previous: Option<&Store>,
    whole: &mut Store,
) -> Result<BTreeMap<Option<Shard>, Vec<String>>, StoreError> {
    let mut missing = BTreeMap::<_, Vec<_>>::new();
    let Some(first) = parts.first() else { return Ok(missing) };
    let split = parts.iter().find(|part| part.roster.shards.is_some()).unwrap_or(first);
    let mut found = BTreeMap::<&str, (&Store, &Record)>::new();
    for part in parts {
        if let Some(reason) = difference(&first.roster, &part.roster) {
            return Err(conflict(first, part, reason));
        }
        if let Some((one, other)) = split.roster.shards.zip(part.roster.shards).filter(|(one, other)| one != other) {
            return Err(conflict(split, part, format!("one is of {one} shards and the other of {other}")));
        }
        for record in part.rows().filter_map(|(_, record)| record) {
            let (holder, held) = *found.entry(&record.name).or_insert((part, record));
            if held.id() != record.id() {
                let reason = format!("each has its own audit of `{}`", clip(&record.name, 60));
                return Err(conflict(holder, part, reason));
            }
        }
    }

    let mut roster = Roster { outdated: Default::default(), ..first.roster.clone() };
    for listing in &first.roster.servers {
        let (given, replaced) =
            (previous.and_then(|store| store.records.get(&listing.name)), whole.records.get(&listing.name));
        if let Some((_, record)) = found.get(listing.name.as_str()) {
            let mut record = (*record).clone();
            if let Some(earlier) = given.or(replaced.filter(|replaced| replaced.finished <= record.finished)) {
                record.follow(earlier);
            }
            whole.put(record)?;
            continue;
        }
        let shard = split.roster.shards.map(|count| Shard::of(&listing.name, count));
        missing.entry(shard).or_default().push(listing.name.clone());
        // The next run still has something to compare with.
        if let Some(earlier) = given.or(replaced).cloned() {
            roster.outdated.insert(earlier.id());
            whole.put(earlier)?;
        }
    }
    whole.roster = Roster { shards: if missing.is_empty() { None } else { split.roster.shards }, ..roster };
    whole.save_roster()?;
    Ok(missing)
}

fn difference(one: &Roster, other: &Roster) -> Option<String> {
    if one.auditor_version != other.auditor_version {
        return Some(format!("mcp-audit {} made one and {} the other", one.auditor_version, other.auditor_version));
    }
    let keys = |roster: &Roster| -> BTreeMap<String, (u64, String)> {
        roster.servers.iter().map(|listing| (listing.name.clone(), (listing.seed, listing.key.clone()))).collect()
    };
    let (these, those) = (keys(one), keys(other));
    let name = these.keys().chain(those.keys()).find(|name| these.get(*name) != those.get(*name))?;
    Some(match (these.get(name), those.get(name)) {
        (Some((one, _)), Some((other, _))) if one != other => format!("their seeds are {one} and {other}"),
        _ => format!("their lists differ in `{}`", clip(name, 60)),
    })
}

fn conflict(first: &Store, second: &Store, reason: String) -> StoreError {
    StoreError::Conflict { first: first.folder().to_owned(), second: second.folder().to_owned(), reason }
}
