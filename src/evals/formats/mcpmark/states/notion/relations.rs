//! The properties that refer to others, added once every database and row has its copy.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::NotionError;
use super::copy::Copier;
use super::template::Database;
use super::writable::{pick, properties};
use crate::evals::formats::mcpmark::states::rest::RestError;
use crate::util::json::items;

impl Copier<'_> {
    pub async fn link_databases(&mut self) -> Result<(), NotionError> {
        // Notion adds and fills the far side of a two-way relation by itself.
        let mut far_sides = HashSet::new();
        let mut computed = Vec::new();
        for database in self.databases.clone() {
            let Some(id) = self.copy_of(&database.object["id"]) else { continue };
            for (name, kind, settings) in properties(&database.object) {
                let keys: &[&str] = match kind {
                    "formula" => &["expression"],
                    "rollup" => &["relation_property_name", "rollup_property_name", "function"],
                    "relation" if !far_sides.contains(&(id.clone(), name)) => {
                        far_sides.extend(self.relate(database, &id, name, settings).await?);
                        continue;
                    }
                    _ => continue,
                };
                computed.push((id.clone(), name, json!({kind: pick(settings, keys)})));
            }
        }
        Ok(self.define_computed(computed).await?)
    }

    /// Returns the database and name of the far side, if the relation has one.
    async fn relate<'n>(
        &mut self,
        database: &Database,
        id: &str,
        name: &str,
        settings: &'n Value,
    ) -> Result<Option<(String, &'n str)>, RestError> {
        let Some(target) = self.copy_of(&settings["database_id"]) else {
            self.writable.lose("relations to databases outside the template are left out");
            return Ok(None);
        };
        let far_name = settings["dual_property"]["synced_property_name"].as_str();
        let kind = if far_name.is_some() { "dual_property" } else { "single_property" };
        let reply = self.define(id, name, json!({"relation": {"database_id": target, "type": kind, kind: {}}})).await?;
        if let Some(far_name) = far_name {
            let given = self.rest.text(&reply["properties"][name]["relation"][kind], "synced_property_name")?;
            self.define(&target, given, json!({"name": far_name})).await?;
        }
        for row in &database.rows {
            let related = items(&row.object["properties"][name]["relation"]).iter();
            let related: Vec<_> = related.filter_map(|page| Some(json!({"id": self.copy_of(&page["id"])?}))).collect();
            if let Some(row) = self.copy_of(&row.object["id"])
                && !related.is_empty()
            {
                let request = json!({"properties": {name: {"relation": related}}});
                self.rest.patch(&format!("/v1/pages/{row}"), request).await?;
            }
        }
        Ok(far_name.map(|far_name| (target, far_name)))
    }

    /// Formulas and rollups may build on each other, so the refused ones are tried again while any gets through.
    async fn define_computed(&mut self, mut waiting: Vec<(String, &str, Value)>) -> Result<(), RestError> {
        loop {
            let before = waiting.len();
            for (database, name, definition) in std::mem::take(&mut waiting) {
                match self.define(&database, name, definition.clone()).await {
                    Err(error) if error.has_status(400) => waiting.push((database, name, definition)),
                    defined => drop(defined?),
                }
            }
            if waiting.len() == before {
                break;
            }
        }
        for (_, name, _) in waiting {
            self.writable.lose(format!("the computed property {name:?} was refused"));
        }
        Ok(())
    }

    async fn define(&self, database: &str, name: &str, definition: Value) -> Result<Value, RestError> {
        self.rest.patch(&format!("/v1/databases/{database}"), json!({"properties": {name: definition}})).await
    }

    fn copy_of(&self, id: &Value) -> Option<String> {
        self.copies.get(id.as_str()?).cloned()
    }
}
