//! Notion's start state: a copy of a template page, under the evaluation hub.

mod copy;
mod relations;
mod template;
mod writable;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::json;

use self::copy::Copier;
use self::template::{Page, title_of};
use super::rest::{Api, Rest, RestError};
use super::{Service, SetUpError, Site, State, Task, variable};
use crate::evals::Options;
use crate::evals::formats::mcpmark::variables;
use crate::protocol::target::{CommandLine, Target};

/// The version that MCPMark's tasks are written for, in which a database holds its rows itself.
const VERSION: &str = "2022-06-28";
const API: Api = Api {
    name: "Notion",
    url_variable: "NOTION_API_URL",
    default_url: "https://api.notion.com",
    headers: &[("notion-version", VERSION)],
};
const SERVER: &str = "@notionhq/notion-mcp-server@1.9.1";

#[derive(Debug, thiserror::Error)]
enum NotionError {
    #[error("set {0} to the key of a Notion integration")]
    NoKey(&'static str),
    #[error("{key} must see one page titled {title:?}, but sees {found}")]
    Hub { title: String, key: &'static str, found: usize },
    #[error("{hub:?} must hold one page named after the category {category}, but holds {found}")]
    Template { hub: String, category: String, found: usize },
    #[error(
        "{hub:?} already holds a page named after {category}, which was left alone; the model could confuse the two"
    )]
    Exists { hub: String, category: String },
    #[error("Notion holds more than {0}, which is more than is copied")]
    TooLarge(String),
    #[error(transparent)]
    Rest(#[from] RestError),
}

impl From<NotionError> for SetUpError {
    fn from(error: NotionError) -> Self {
        Self(error.to_string())
    }
}

pub struct Notion;

impl Service for Notion {
    fn check(&self, _: &Task, _: &Options) -> Result<(), SetUpError> {
        Hub::source()?;
        Hub::evaluation()?;
        Ok(())
    }

    /// Models and verifiers search the whole workspace by title, and would find another run's copy.
    fn is_isolated(&self) -> bool {
        false
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        async move { Ok(copy_template(site).await?) }.boxed_local()
    }
}

struct Hub {
    rest: Rest,
    key: String,
    key_variable: &'static str,
    title: String,
}

impl Hub {
    fn source() -> Result<Self, NotionError> {
        Self::new("SOURCE_NOTION_API_KEY", "SOURCE_PARENT_PAGE_TITLE", "MCPMark Source Hub")
    }

    fn evaluation() -> Result<Self, NotionError> {
        Self::new("EVAL_NOTION_API_KEY", "EVAL_PARENT_PAGE_TITLE", "MCPMark Eval Hub")
    }

    fn new(key_variable: &'static str, title_variable: &str, usual_title: &str) -> Result<Self, NotionError> {
        let key = variables::trimmed(key_variable).ok_or(NotionError::NoKey(key_variable))?;
        let title = variables::trimmed(title_variable).unwrap_or_else(|| usual_title.to_owned());
        Ok(Self { rest: Rest::new(&API, &key)?, key, key_variable, title })
    }

    /// The hub's id, and those of its pages for the category.
    async fn look_up(&self, category: &str) -> Result<(String, Vec<String>), NotionError> {
        let id = template::hub(&self.rest, &self.title, self.key_variable).await?;
        let pages = template::pages_named(&self.rest, &id, category).await?;
        Ok((id, pages))
    }

    async fn template(&self, category: &str) -> Result<Page, NotionError> {
        match self.look_up(category).await?.1.as_slice() {
            [id] => template::page(&self.rest, id, 0).await,
            ids => Err(NotionError::Template { hub: self.title.clone(), category: category.into(), found: ids.len() }),
        }
    }
}

async fn copy_template(Site { task, context, undo, .. }: Site<'_>) -> Result<State, NotionError> {
    let (source, evaluation) = (Hub::source()?, Hub::evaluation()?);
    context.secrets.add_credential(&source.key);
    context.secrets.add_credential(&evaluation.key);
    if source.key == evaluation.key {
        context.notice("The two Notion keys are the same, so the model can change the templates.".to_owned());
    }
    let (hub, earlier) = evaluation.look_up(&task.category).await?;
    if !earlier.is_empty() {
        return Err(NotionError::Exists { hub: evaluation.title, category: task.category.clone() });
    }
    let template = source.template(&task.category).await?;

    let mut copier = Copier::new(&evaluation.rest);
    let page = copier.empty_page(&template, json!({"page_id": hub})).await?;
    let (rest, doomed) = (evaluation.rest.clone(), page.clone());
    undo.add(move || archive(rest.clone(), doomed.clone()));
    copier.fill(&page, &page, &template.children).await?;
    copier.link_databases().await?;

    let title = title_of(&template.object);
    let losses = Vec::from_iter(copier.writable.losses).join("; ");
    if !losses.is_empty() {
        context.notice(format!("The copy of the Notion page {title:?} differs, which may fail its tasks: {losses}."));
    }
    Ok(state(&evaluation, &title, page))
}

fn state(hub: &Hub, title: &str, page: String) -> State {
    let headers = json!({"Authorization": format!("Bearer {}", hub.key), "Notion-Version": VERSION});
    State {
        server: Some(Target::Command(CommandLine::new("npx", &["-y", SERVER]))),
        server_variables: vec![
            variable("OPENAPI_MCP_HEADERS", headers.to_string()),
            variable("BASE_URL", hub.rest.url()),
        ],
        // Search takes a while to find a new page.
        note: format!("Do this in the Notion page {title:?}, whose id is {page}."),
        verifier_variables: vec![variable(hub.key_variable, &hub.key), variable(API.url_variable, hub.rest.url())],
        varying: vec![variable("page", &page)],
        verifier_arguments: vec![page],
    }
}

async fn archive(rest: Rest, page: String) -> Result<(), String> {
    match async { rest.reopened()?.patch(&format!("/v1/pages/{page}"), json!({"archived": true})).await }.await {
        // Notion refuses any edit of a page that is archived already.
        Err(RestError::Refused { message, .. }) if message.contains("is archived") => Ok(()),
        Err(error) => Err(format!("the Notion page {page} is left behind ({error})")),
        Ok(_) => Ok(()),
    }
}
