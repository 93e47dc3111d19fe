//! Fits the parts of a document into a size, and says what was cut.

use crate::util::text::count;

/// For the sentence that says what was cut.
const CUT_NOTE_SIZE: usize = 160;

/// A list whose last items may be cut. It is left out if it has none.
pub struct Part {
    opening: String,
    items: Vec<String>,
    /// What an item is.
    noun: &'static str,
    closing: &'static str,
}

impl Part {
    pub fn new(opening: impl Into<String>, noun: &'static str, items: impl IntoIterator<Item = String>) -> Self {
        Self { opening: opening.into(), items: items.into_iter().collect(), noun, closing: "" }
    }

    /// Hides it until `summary`, which is HTML and so never a server's text, is clicked.
    pub fn folded(self, summary: &str) -> Self {
        let opening = format!("<details><summary>{summary}</summary>\n\n{}", self.opening);
        Self { opening, closing: "</details>\n\n", ..self }
    }

    fn frame_size(&self) -> usize {
        self.opening.len() + self.closing.len() + CUT_NOTE_SIZE
    }

    fn size(&self) -> usize {
        self.items.iter().map(String::len).sum()
    }

    fn render(&self, kept: usize) -> String {
        let note = match self.items.len() - kept {
            0 => String::new(),
            cut => format!(
                "_Cut to fit GitHub's size limit: {}. The HTML and JSON reports are whole._\n\n",
                count(cut, &format!("more {}", self.noun))
            ),
        };
        let body = self.opening.clone() + &self.items[..kept].concat();
        format!("{}\n\n{note}{}", body.trim_end(), self.closing)
    }
}

/// Small parts stay whole, and the large ones share what is left of `limit` bytes.
pub fn fit(mut parts: Vec<Part>, limit: usize) -> String {
    parts.retain(|part| !part.items.is_empty());
    let mut room = limit.saturating_sub(parts.iter().map(Part::frame_size).sum());
    let mut smallest_first: Vec<_> = parts.iter().enumerate().collect();
    smallest_first.sort_by_key(|(_, part)| part.size());
    let mut shown = vec![String::new(); parts.len()];
    for (done, (position, part)) in smallest_first.into_iter().enumerate() {
        let share = room / (parts.len() - done);
        let (mut kept, mut used) = (0, 0);
        while let Some(item) = part.items.get(kept).filter(|item| used + item.len() <= share) {
            (kept, used) = (kept + 1, used + item.len());
        }
        room -= used;
        shown[position] = part.render(kept);
    }
    shown.concat()
}
