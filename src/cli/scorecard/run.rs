//! Decides which servers are due, and audits them side by side.

use futures_util::StreamExt;
use tokio::sync::watch;

use super::child;
use super::entry::Entry;
use super::list::List;
use super::record::FORMAT_VERSION;
use super::record::Record;
use super::roster::AUDITOR_VERSION;
use super::roster::{Roster, Shard};
use super::store::Store;
use crate::util::files::FileError;

/// Which finished results are not kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redo {
    Nothing,
    Unscored,
    All,
}

pub struct Run<'a> {
    store: &'a mut Store,
    previous: Option<&'a Store>,
    pub due: Vec<&'a Entry>,
    pub kept: usize,
}

impl<'a> Run<'a> {
    /// Stores what is due before any work, so that a run that is cut short resumes as the same run.
    pub fn begin(
        list: &'a List,
        shard: Option<Shard>,
        redo: Redo,
        store: &'a mut Store,
        previous: Option<&'a Store>,
    ) -> Result<Self, FileError> {
        let (mut due, mut kept) = (Vec::new(), 0);
        for entry in list.entries.iter().filter(|entry| shard.is_none_or(|shard| shard.holds(&entry.name))) {
            let Some(mut record) = store.current(&entry.name, &entry.key()).cloned() else {
                due.push(entry);
                continue;
            };
            let is_asked_for = redo == Redo::All || (redo == Redo::Unscored && record.unscored.is_some());
            if is_asked_for || record.deserves_another_try(entry.time_limit) {
                store.roster.outdated.insert(record.id());
                due.push(entry);
                continue;
            }
            kept += 1;
            if let Some(earlier) = previous.and_then(|previous| previous.records.get(&entry.name)) {
                record.follow(earlier);
                store.put(record)?;
            }
        }
        store.roster = Roster {
            format_version: FORMAT_VERSION,
            auditor_version: AUDITOR_VERSION.to_owned(),
            title: list.title.clone(),
            shards: shard.map(|shard| shard.count),
            servers: list.entries.iter().map(Entry::listing).collect(),
            outdated: std::mem::take(&mut store.roster.outdated),
        };
        store.save_roster()?;
        Ok(Self { store, previous, due, kept })
    }

    /// Stores each result as it ends. Once `stop` is true, it ends the audits under way and returns.
    pub async fn finish(
        self,
        jobs: usize,
        stop: &watch::Sender<bool>,
        mut tell: impl FnMut(&Record),
    ) -> Result<(), FileError> {
        let audits = self.due.into_iter().map(|entry| child::audit(entry, stop.subscribe()));
        let mut audits = futures_util::stream::iter(audits).buffer_unordered(jobs);
        let mut stored = Ok(());
        while let Some(ended) = audits.next().await {
            let Some(mut record) = ended else { continue };
            let given = self.previous.and_then(|previous| previous.records.get(&record.name));
            if let Some(earlier) = given.or(self.store.records.get(&record.name)) {
                record.follow(earlier);
            }
            tell(&record);
            stored = stored.and(self.store.put(record));
            if stored.is_err() {
                stop.send_replace(true);
            }
        }
        stored.and_then(|()| self.store.save_roster())
    }
}
