//! What a server offers, read from its lists.

mod allowance;
mod definition;
pub mod generate;
mod purpose;
pub mod readable;
mod role;
pub mod safety;
mod tool;
mod verb;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use purpose::Purpose;
pub use role::Role;
pub use tool::{ItemKind, Tool};
pub use verb::Verb;

use self::allowance::Share;
use self::definition::Definition;
use crate::protocol::client::{Client, Exchange};
use crate::util::json::{self, Room};

const PAGE_LIMIT: usize = 1000;
const ITEM_LIMIT: usize = 20_000;
/// Of memory, for all pages.
const LIST_BYTES: usize = 32 << 20;
/// Of memory, for the schemas of all items. Each is compiled to be checked, one at a time, so this bounds the time.
const COMPILED_BYTES: usize = 1 << 30;
/// A whole list may take as long as this many requests may.
const TIMEOUTS_PER_LIST: u32 = 10;

/// Every item of a paged list, as far as it could be read.
#[derive(Default)]
pub struct Listing {
    pub items: Vec<Value>,
    /// The request that got no page.
    pub failure: Option<Arc<Exchange>>,
    /// The list went past our limits, or in a circle.
    pub endless: bool,
    pub circles: bool,
}

/// Follows `nextCursor` to the end. `key` names the array in each page.
pub async fn list(client: &Client, method: &str, key: &str, limit: Duration) -> Listing {
    list_pages(async |params| Some(client.request(method, params, limit).await), key, limit).await
}

/// The same, with a way to ask for one page.
pub async fn list_pages(page: impl AsyncFn(Value) -> Option<Arc<Exchange>>, key: &str, limit: Duration) -> Listing {
    let (mut listing, mut cursors, mut params) = (Listing::default(), HashSet::new(), json!({}));
    let (began, mut pages, mut items) = (Instant::now(), Room::<LIST_BYTES>::default(), Room::<LIST_BYTES>::default());
    let mut compiled = 0;
    loop {
        let Some(exchange) = page(params).await else { return listing };
        let Some(page) = exchange.result() else {
            listing.failure = Some(exchange);
            return listing;
        };
        for item in json::items(&page[key]) {
            compiled += allowance::cost(item);
            if listing.items.len() == ITEM_LIMIT || compiled > COMPILED_BYTES || !items.admits(item) {
                listing.endless = true;
                return listing;
            }
            listing.items.push(item.clone());
        }
        let Some(cursor) = page["nextCursor"].as_str() else { return listing };
        listing.circles = !cursors.insert(cursor.to_owned());
        let is_overdue = began.elapsed() > limit.saturating_mul(TIMEOUTS_PER_LIST);
        if listing.circles || cursors.len() >= PAGE_LIMIT || is_overdue || !pages.admits(page) {
            listing.endless = true;
            return listing;
        }
        params = json!({"cursor": cursor});
    }
}

/// The tools that have a name, each name once.
pub fn tools(definitions: impl Into<Arc<[Value]>>) -> Vec<Arc<Tool>> {
    let (definitions, mut names) = (definitions.into(), HashSet::new());
    let is_new =
        |definition: &Definition| definition["name"].as_str().is_some_and(|name| names.insert(name.to_owned()));
    let share = Share::beside(&definitions);
    let named = Definition::each_of(&definitions).filter(is_new);
    named.map(|definition| Arc::new(Tool::sharing(definition, share.another()))).collect()
}
