//! The bookshop's stock and sales.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Genre {
    Fiction,
    Science,
    History,
    Poetry,
}

pub struct Book {
    pub isbn: &'static str,
    pub title: &'static str,
    pub author: &'static str,
    pub genre: Genre,
    pub copies: u32,
}

impl fmt::Display for Book {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { isbn, title, author, copies, .. } = self;
        write!(out, "{title} by {author} (ISBN {isbn}), {copies} in stock")
    }
}

pub const BOOKS: [Book; 5] = [
    Book {
        isbn: "9780000000019",
        title: "Pride and Prejudice",
        author: "Jane Austen",
        genre: Genre::Fiction,
        copies: 4,
    },
    Book { isbn: "9780000000026", title: "Frankenstein", author: "Mary Shelley", genre: Genre::Fiction, copies: 2 },
    Book {
        isbn: "9780000000033",
        title: "On the Origin of Species",
        author: "Charles Darwin",
        genre: Genre::Science,
        copies: 3,
    },
    Book { isbn: "9780000000040", title: "The Histories", author: "Herodotus", genre: Genre::History, copies: 1 },
    Book { isbn: "9780000000057", title: "Leaves of Grass", author: "Walt Whitman", genre: Genre::Poetry, copies: 6 },
];

/// Copies sold, by day.
pub const SALES: [(&str, u32); 4] = [("2025-01-06", 12), ("2025-01-18", 31), ("2025-02-14", 27), ("2025-03-03", 9)];
