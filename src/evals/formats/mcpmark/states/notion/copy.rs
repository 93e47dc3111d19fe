//! Writing a template's content into a new page.

use std::collections::HashMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::NotionError;
use super::template::{self, Block, Database, Node, Page};
use super::writable::{Writable, blocks};
use crate::evals::formats::mcpmark::states::rest::Rest;

const BATCH_BLOCKS: usize = 100;
/// A request may hold 500 KB.
const BATCH_BYTES: usize = 400_000;

pub struct Copier<'a> {
    pub rest: &'a Rest,
    pub writable: Writable,
    /// From the id of a template's database or page to that of its copy.
    pub copies: HashMap<&'a str, String>,
    pub databases: Vec<&'a Database>,
}

impl<'a> Copier<'a> {
    pub fn new(rest: &'a Rest) -> Self {
        Self { rest, writable: Writable::default(), copies: HashMap::new(), databases: Vec::new() }
    }

    /// Creates the page without its content, and returns its id.
    pub async fn empty_page(&mut self, page: &'a Page, parent: Value) -> Result<String, NotionError> {
        let mut request = json!({"parent": parent, "properties": self.writable.values(&page.object)});
        self.writable.decorate(&page.object, &mut request, &[]);
        self.create("/v1/pages", &page.object, request).await
    }

    /// Appends the nodes to `parent`, which is `page` or a block in it. Returns whether `parent` got a block.
    pub async fn fill(&mut self, page: &str, parent: &str, nodes: &'a [Node]) -> Result<bool, NotionError> {
        let (mut batch, mut bytes, mut filled) = (Vec::new(), 0, false);
        for node in nodes {
            match node {
                Node::Block(block) => {
                    let Some(request) = self.writable.block(block) else { continue };
                    let size = request.to_string().len();
                    if batch.len() == BATCH_BLOCKS || bytes + size > BATCH_BYTES {
                        self.append(page, parent, std::mem::take(&mut batch)).await?;
                        bytes = 0;
                    }
                    batch.push((block, request));
                    bytes += size;
                    filled = true;
                }
                Node::Unreadable => self.writable.lose("linked views and content that is not shared are left out"),
                Node::Page(child) => {
                    self.make_way(page, parent, std::mem::take(&mut batch)).await?;
                    self.page(child, json!({"page_id": page})).await?;
                }
                Node::Database(database) => {
                    self.make_way(page, parent, std::mem::take(&mut batch)).await?;
                    self.database(database, page).await?;
                }
            }
        }
        self.append(page, parent, batch).await?;
        Ok(filled)
    }

    /// A page or database can only be created at the end of a page, so the blocks before it go first.
    async fn make_way(&mut self, page: &str, parent: &str, batch: Vec<(&'a Block, Value)>) -> Result<(), NotionError> {
        if parent != page {
            self.writable.lose("pages and databases inside columns or other blocks move out into their page");
        }
        self.append(page, parent, batch).await
    }

    async fn append(&mut self, page: &str, parent: &str, batch: Vec<(&'a Block, Value)>) -> Result<(), NotionError> {
        if batch.is_empty() {
            return Ok(());
        }
        let (sources, requests): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let reply = self.rest.patch(&format!("/v1/blocks/{parent}/children"), json!({"children": requests})).await?;
        let created = reply["results"].as_array().filter(|created| created.len() == sources.len());
        for (source, created) in sources.into_iter().zip(created.ok_or(self.rest.lacks("results"))?) {
            let id = self.rest.text(created, "id")?;
            match source.object["type"].as_str() {
                Some("column_list") => self.fill_columns(page, id, source).await?,
                kind => {
                    // A table was created with its first row.
                    let rest = source.children.get(usize::from(kind == Some("table"))..).unwrap_or_default();
                    Box::pin(self.fill(page, id, rest)).await?;
                }
            }
        }
        Ok(())
    }

    /// No column may be empty, so each was created with a blank paragraph, which goes once there is content.
    async fn fill_columns(&mut self, page: &str, list: &str, source: &'a Block) -> Result<(), NotionError> {
        for (column, created) in blocks(&source.children).zip(template::children(self.rest, list).await?) {
            let id = self.rest.text(&created, "id")?;
            let blanks = template::children(self.rest, id).await?;
            if Box::pin(self.fill(page, id, &column.children)).await? {
                for blank in &blanks {
                    self.rest
                        .send(Method::DELETE, &format!("/v1/blocks/{}", self.rest.text(blank, "id")?), None)
                        .await?;
                }
            }
        }
        Ok(())
    }

    async fn page(&mut self, page: &'a Page, parent: Value) -> Result<(), NotionError> {
        let id = self.empty_page(page, parent).await?;
        Box::pin(self.fill(&id, &id, &page.children)).await.map(drop)
    }

    async fn database(&mut self, database: &'a Database, page: &str) -> Result<(), NotionError> {
        let mut request = json!({
            "parent": {"type": "page_id", "page_id": page},
            "is_inline": database.object["is_inline"] == true,
            "properties": self.writable.schema(&database.object),
        });
        self.writable.decorate(&database.object, &mut request, &["title", "description"]);
        let id = self.create("/v1/databases", &database.object, request).await?;
        self.databases.push(database);
        for row in &database.rows {
            self.page(row, json!({"database_id": id})).await?;
        }
        Ok(())
    }

    async fn create(&mut self, path: &str, source: &'a Value, request: Value) -> Result<String, NotionError> {
        let original = self.rest.text(source, "id")?;
        let id = self.rest.text(&self.rest.post(path, request).await?, "id")?.to_owned();
        self.copies.insert(original, id.clone());
        Ok(id)
    }
}
