//! Spells strings for regular expressions, to a given length and with look-aheads.
//!
//! An expression is laid out as one set of characters per position. Look-aheads, and any further
//! patterns, are laid over that row and narrow its sets. Letters are picked last. What this leaves
//! out, such as negative look-arounds, is caught by matching the result.

use std::rc::Rc;
use std::sync::OnceLock;

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use regex_syntax::hir::ClassUnicode;
use serde_json::{Value, json};

use super::judge;
use super::limits::Fuel;
use super::node::Span;
use super::outline::{Form, Piece};
use super::random::Random;

const MAX_LENGTH: usize = 100_000;
const OVERLAY_TRIES: usize = 12;
/// What giving up on a match costs, so that a backtracking pattern soon ends a search.
const BACKTRACKING_STEPS: usize = 10_000;

/// A `pattern`, or a key of `patternProperties`.
pub struct Pattern {
    source: String,
    matcher: OnceLock<Option<Validator>>,
    outline: OnceLock<Option<Piece>>,
}

impl Pattern {
    pub fn new(source: &str) -> Pattern {
        Pattern { source: source.to_owned(), matcher: OnceLock::new(), outline: OnceLock::new() }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matches_within(text, &Fuel::new(usize::MAX))
    }

    /// Asks the validator, since its dialect is the one that counts.
    pub fn matches_within(&self, text: &str, fuel: &Fuel) -> bool {
        let build = || judge::options().build(&json!({ "pattern": self.source })).ok();
        let matcher = fuel.spend(1 + text.len() / 64).and(self.matcher.get_or_init(build).as_ref());
        matcher.is_some_and(|matcher| {
            let text = Value::from(text);
            let outcome = matcher.validate(&text);
            if outcome
                .as_ref()
                .is_err_and(|error| matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }))
            {
                fuel.spend(BACKTRACKING_STEPS);
            }
            outcome.is_ok()
        })
    }

    fn outline(&self) -> Option<&Piece> {
        self.outline.get_or_init(|| Piece::parse(&self.source)).as_ref()
    }
}

#[derive(Clone)]
enum Cell<'p> {
    Any,
    Of(&'p ClassUnicode),
    Narrowed(Rc<ClassUnicode>),
    /// The same letter as at an earlier position.
    Copy(usize),
}

impl Cell<'_> {
    fn set(&self) -> Option<&ClassUnicode> {
        match self {
            Cell::Of(set) => Some(set),
            Cell::Narrowed(set) => Some(set),
            Cell::Any | Cell::Copy(_) => None,
        }
    }

    /// `None` when no letter suits both.
    fn and(&self, other: &Self) -> Option<Self> {
        let (Some(mine), Some(theirs)) = (self.set(), other.set()) else {
            return Some(if matches!(self, Cell::Any) { other } else { self }.clone());
        };
        let mut both = mine.clone();
        both.intersect(theirs);
        (!both.ranges().is_empty()).then(|| Cell::Narrowed(Rc::new(both)))
    }
}

/// One way through an expression.
#[derive(Default)]
struct Row<'p> {
    cells: Vec<Cell<'p>>,
    groups: Vec<(usize, std::ops::Range<usize>)>,
    aheads: Vec<(usize, &'p Piece)>,
    starts: bool,
    ends: bool,
}

struct Speller<'a> {
    random: &'a mut Random,
    fuel: &'a Fuel,
    plain: bool,
}

impl Speller<'_> {
    /// Lays out `piece` in as near to `want` cells as it can.
    fn lay<'p>(&mut self, piece: &'p Piece, want: usize, row: &mut Row<'p>) -> Option<()> {
        self.fuel.spend(1).filter(|()| piece.length.min <= MAX_LENGTH && row.cells.len() <= MAX_LENGTH)?;
        let (start, want) = (row.cells.len(), piece.length.nearest(want));
        match &piece.form {
            Form::Letter(set) => row.cells.push(Cell::Of(set)),
            Form::Sequence(pieces) => self.lay_all(&pieces.iter().collect::<Vec<_>>(), want, row)?,
            Form::Either(pieces) => {
                let fitting: Vec<_> = pieces.iter().filter(|piece| piece.length.has(want)).collect();
                let chosen = match fitting.first() {
                    Some(first) if self.plain => first,
                    Some(_) => *self.random.pick(&fitting)?,
                    None => self.random.pick(pieces)?,
                };
                self.lay(chosen, want, row)?;
            }
            Form::Repeat(inner, times) => {
                let fewest = want.div_ceil(inner.length.max.max(1));
                let most = (want / inner.length.min.max(1)).max(fewest);
                let count = times.nearest(fewest + if self.plain { 0 } else { self.random.below(most - fewest + 1) });
                self.fuel.spend(count / 4).filter(|()| count <= MAX_LENGTH)?;
                self.lay_all(&vec![inner.as_ref(); count], want, row)?;
            }
            Form::Group(number, inner) => {
                self.lay(inner, want, row)?;
                row.groups.push((*number, start..row.cells.len()));
            }
            Form::Backreference(number) => {
                let (_, range) = row.groups.iter().rfind(|(group, _)| group == number)?;
                row.cells.extend(range.clone().map(Cell::Copy));
            }
            Form::Ahead(inner) => row.aheads.push((start, inner)),
            Form::Start => row.starts = true,
            Form::End => row.ends = true,
        }
        Some(())
    }

    /// Shares `want` among `pieces`, leaving the later ones a length that they can make.
    fn lay_all<'p>(&mut self, pieces: &[&'p Piece], want: usize, row: &mut Row<'p>) -> Option<()> {
        let end = row.cells.len() + want;
        let mut rest_min: usize = pieces.iter().map(|piece| piece.length.min.min(want)).sum();
        let mut rest_max: u64 = pieces.iter().map(|piece| piece.length.max.min(want) as u64).sum();
        for piece in pieces {
            rest_min -= piece.length.min.min(want);
            rest_max -= piece.length.max.min(want) as u64;
            let left = end.saturating_sub(row.cells.len());
            let least = piece.length.nearest((left as u64).saturating_sub(rest_max) as usize);
            let most = piece.length.nearest(left.saturating_sub(rest_min));
            let share = least + self.random.below(most.saturating_sub(least) + 1);
            self.lay(piece, share, row)?;
        }
        Some(())
    }

    /// Narrows `cells` so that `piece` matches at `at`, or anywhere when that is `None`.
    fn overlay<'p>(&mut self, piece: &'p Piece, at: Option<usize>, cells: &mut [Cell<'p>]) -> Option<()> {
        let room = cells.len().checked_sub(at.unwrap_or(0))?;
        (0..OVERLAY_TRIES).find_map(|attempt| {
            let mut row = Row::default();
            let want = if attempt % 3 == 2 { room } else { self.random.below(room + 1) };
            self.lay(piece, want, &mut row)?;
            let slack = room.checked_sub(row.cells.len())?;
            let from = at.unwrap_or_else(|| match (row.starts, row.ends) {
                (true, _) => 0,
                (false, true) => slack,
                (false, false) => self.random.below(slack + 1),
            });
            if row.ends && from + row.cells.len() != cells.len() {
                return None;
            }
            let under = cells.get_mut(from..from + row.cells.len())?;
            let narrowed: Vec<_> = under.iter().zip(&row.cells).map(|(a, b)| a.and(b)).collect::<Option<_>>()?;
            under.clone_from_slice(&narrowed);
            row.aheads.into_iter().try_for_each(|(offset, ahead)| self.overlay(ahead, Some(from + offset), cells))
        })
    }

    /// Letters and digits where they are allowed: punctuation could spell a path or a command.
    fn letter(&mut self, cell: &Cell) -> Option<char> {
        const FAVOURITES: &str = "a1Abcdefghijklmnopqrstuvwxyz023456789BCDEFGHIJKLMNOPQRSTUVWXYZ_";
        let allowed = |c: &char| {
            cell.set().is_none_or(|set| set.ranges().iter().any(|range| (range.start()..=range.end()).contains(c)))
        };
        let drawn = (0..if self.plain { 0 } else { 12 })
            .filter_map(|_| self.random.pick(FAVOURITES.as_bytes()).copied().map(char::from));
        drawn.chain(FAVOURITES.chars()).find(allowed).or_else(|| {
            let range = self.random.pick(cell.set()?.ranges())?;
            (range.start()..=range.end()).nth(self.random.below(range.len().min(64)))
        })
    }
}

/// One try at a string of `length` that matches all `patterns`; the caller must check it. It is
/// plain, or has random letters and `extra` more than the fewest.
pub fn spell(
    patterns: &[&Pattern],
    length: Span,
    extra: Option<usize>,
    random: &mut Random,
    fuel: &Fuel,
) -> Option<String> {
    let outlines: Vec<_> = patterns.iter().map(|pattern| pattern.outline()).collect::<Option<_>>()?;
    let (first, others) = outlines.split_first()?;
    let needed = outlines.iter().map(|piece| piece.length.min.max(piece.reach())).max()?.max(length.min);
    let want = length.nearest(needed.saturating_add(extra.unwrap_or(usize::from(needed == 0))));
    if want > MAX_LENGTH {
        return None;
    }
    let mut speller = Speller { random, fuel, plain: extra.is_none() };
    let mut row = Row::default();
    speller.lay(first, want, &mut row)?;

    // An end without an anchor takes padding, to reach the length or make room for overlays.
    let overlaid = !others.is_empty() || !row.aheads.is_empty();
    let missing = if overlaid || extra.is_some() { want } else { length.min }.saturating_sub(row.cells.len());
    let before =
        if !row.starts && (row.ends || (!others.is_empty() && speller.random.one_in(2))) { missing } else { 0 };
    let after = if row.ends { 0 } else { missing - before };
    let mut cells = [vec![Cell::Any; before], row.cells, vec![Cell::Any; after]].concat();
    for (at, ahead) in row.aheads {
        speller.overlay(ahead, Some(before + at), &mut cells)?;
    }
    for other in others {
        speller.overlay(other, None, &mut cells)?;
    }

    let mut letters: Vec<char> = Vec::with_capacity(cells.len());
    for cell in &cells {
        letters.push(match cell {
            Cell::Copy(from) => *letters.get(before + from)?,
            _ => speller.letter(cell)?,
        });
    }
    Some(letters.into_iter().collect())
}
