//! The bookshop's tools. Each comment that starts with "Bug" marks a fault planted for the audit to find.

use std::collections::HashMap;

use jsonschema::Validator;
use rmcp::{
    ErrorData, Json, RoleServer, ServerHandler,
    handler::server::{
        tool::{ToolCallContext, ToolRouter},
        wrapper::Parameters,
    },
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock},
    service::RequestContext,
    tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    catalog::{BOOKS, Book, Genre, SALES},
    error::DemoError,
};

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Part of a title or of an author's name
    #[schemars(length(min = 1, max = 100), example = &"Austen")]
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Parcel {
    /// How many books are in the parcel
    #[schemars(range(min = 1, max = 50))]
    books: i32,
    /// Deliver on the next working day
    #[serde(default)]
    express: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The 13 digits of an ISBN
    #[schemars(pattern("^[0-9]{13}$"), example = BOOKS[0].isbn)]
    isbn: String,
}

#[derive(Deserialize, JsonSchema)]
struct Shelf {
    /// The shelf to list
    genre: Genre,
}

#[derive(Deserialize, JsonSchema)]
struct Period {
    /// The first day of the period
    #[schemars(extend("format" = "date"), example = &"2025-01-01")]
    start_date: String,
    /// The last day of the period
    #[schemars(extend("format" = "date"), example = &"2025-03-31")]
    end_date: String,
}

#[derive(Deserialize, JsonSchema)]
struct Author {
    /// The author's surname
    #[schemars(length(min = 1, max = 60), example = &"Shelley")]
    surname: String,
}

#[derive(Deserialize, JsonSchema)]
struct Ratings {
    /// Readers' ratings, from 1 to 5 stars
    #[schemars(inner(range(min = 1, max = 5)))]
    ratings: Vec<i32>,
}

#[derive(Serialize, JsonSchema)]
struct Average {
    /// The mean number of stars
    average: f64,
}

pub struct Bookshop {
    router: ToolRouter<Self>,
    /// By tool name. rmcp checks the types of arguments, but not their bounds or formats.
    validators: HashMap<String, Validator>,
}

#[tool_router]
impl Bookshop {
    pub fn new() -> Result<Self, DemoError> {
        let router = Self::tool_router();
        let mut validators = HashMap::new();
        for tool in router.list_all() {
            let options = jsonschema::options().offline().should_validate_formats(true);
            let validator = options
                .build(&tool.schema_as_json_value())
                .map_err(|error| DemoError::Schema { tool: tool.name.to_string(), reason: error.to_string() })?;
            validators.insert(tool.name.into_owned(), validator);
        }
        Ok(Self { router, validators })
    }

    /// Search the catalog by title or author.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn search_books(&self, Parameters(Search { query }): Parameters<Search>) -> String {
        let query = query.to_lowercase();
        let matches = |text: &str| text.to_lowercase().contains(&query);
        list(|book| matches(book.title) || matches(book.author))
    }

    /// Quote the price of posting a parcel of books.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn quote_shipping(&self, Parameters(parcel): Parameters<Parcel>) -> String {
        let base = if parcel.express { 9.0 } else { 3.0 };
        format!("Shipping costs ${:.2}.", base + 0.5 * f64::from(parcel.books))
    }

    /// Get a book's title, author and stock by its ISBN.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn get_book(&self, Parameters(Lookup { isbn }): Parameters<Lookup>) -> String {
        match BOOKS.iter().find(|book| book.isbn == isbn) {
            Some(book) => book.to_string(),
            // Bug: a failure returned as an ordinary result, without `isError`.
            None => format!("Error: book {isbn} not found"),
        }
    }

    /// List the books of one genre.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_books(&self, Parameters(Shelf { genre }): Parameters<Shelf>) -> String {
        if genre == Genre::Poetry {
            // Bug: stdout belongs to the protocol.
            println!("DEBUG: loading the poetry shelf");
        }
        list(|book| book.genre == genre)
    }

    /// Count the books sold between two dates, both included.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn get_sales(&self, Parameters(period): Parameters<Period>) -> Result<String, ErrorData> {
        let (start, end) = (period.start_date.as_str(), period.end_date.as_str());
        if end < start {
            // Bug: the caller's mistake comes back as a server fault, which a model never sees.
            return Err(ErrorData::internal_error("range start is greater than range end", None));
        }
        let sales = SALES.iter().filter(|(day, _)| (start..=end).contains(day));
        let sold: u32 = sales.map(|(_, copies)| copies).sum();
        Ok(format!("{sold} books sold from {start} to {end}."))
    }

    /// Find the shelf where an author's books are kept.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn find_shelf(&self, Parameters(Author { surname }): Parameters<Author>) -> String {
        // Bug: one byte is not one character, so "Čapek" panics.
        let initial = &surname[..1];
        format!("Look on shelf {}.", initial.to_uppercase())
    }

    /// Work out a book's average rating from readers' ratings.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn average_rating(&self, Parameters(Ratings { ratings }): Parameters<Ratings>) -> Json<Average> {
        let stars: f64 = ratings.iter().copied().map(f64::from).sum();
        // Bug: with no ratings this is NaN, which JSON writes as null.
        let average = stars / ratings.len() as f64;
        Json(Average { average })
    }
}

#[tool_handler(router = self.router, name = "bookshop", version = "1.0.0")]
impl ServerHandler for Bookshop {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.clone().unwrap_or_default());
        if let Some(validator) = self.validators.get(request.name.as_ref())
            && let Err(error) = validator.validate(&arguments)
        {
            let reason = format!("Invalid input at arguments{}: {}", error.instance_path(), error.masked());
            return Ok(CallToolResult::error(vec![ContentBlock::text(reason)]).into());
        }
        self.router.call(ToolCallContext::new(self, request, context)).await
    }
}

fn list(wanted: impl Fn(&Book) -> bool) -> String {
    let books = BOOKS.iter().filter(|book| wanted(book));
    let lines: Vec<_> = books.map(Book::to_string).collect();
    if lines.is_empty() {
        return "No books match.".to_owned();
    }
    lines.join("\n")
}
