//! A regular expression, reduced to what spelling a match needs.

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::node::Span;

fn class(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|(from, to)| ClassUnicodeRange::new(*from, *to)))
}

/// The characters of a class such as `[a-z]`, kept to printable ASCII where it has any: the
/// dialects agree there.
fn parse_class(source: &str) -> Option<ClassUnicode> {
    let all = match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => set,
        HirKind::Literal(bytes) => std::str::from_utf8(&bytes.0).ok()?.chars().next().map(|c| class(&[(c, c)]))?,
        _ => return None,
    };
    let mut printable = class(&[(' ', '~')]);
    printable.intersect(&all);
    Some(if printable.ranges().is_empty() { all } else { printable })
}

/// Part of an expression, with the lengths that it can match.
pub struct Piece {
    pub form: Form,
    pub length: Span,
}

pub enum Form {
    Letter(ClassUnicode),
    Sequence(Vec<Piece>),
    Either(Vec<Piece>),
    Repeat(Box<Piece>, Span),
    Group(usize, Box<Piece>),
    Backreference(usize),
    Ahead(Box<Piece>),
    Start,
    End,
}

impl Piece {
    pub fn parse(source: &str) -> Option<Piece> {
        // `[^]` is any character in ECMA-262, and an error to this parser.
        let tree = Expr::parse_tree(&source.replace("[^]", r"[\s\S]")).ok()?;
        Some(Piece::of(&tree.expr, &mut 0))
    }

    fn new(form: Form) -> Piece {
        let length = match &form {
            Form::Letter(_) => Span::exactly(1),
            Form::Sequence(pieces) => pieces.iter().fold(Span::exactly(0), |sum, piece| Span {
                min: sum.min.saturating_add(piece.length.min),
                max: sum.max.saturating_add(piece.length.max),
            }),
            Form::Either(pieces) => Span {
                min: pieces.iter().map(|piece| piece.length.min).min().unwrap_or(0),
                max: pieces.iter().map(|piece| piece.length.max).max().unwrap_or(0),
            },
            Form::Repeat(piece, times) => Span {
                min: piece.length.min.saturating_mul(times.min),
                max: piece.length.max.saturating_mul(times.max),
            },
            Form::Group(_, piece) => piece.length,
            Form::Backreference(_) | Form::Ahead(_) | Form::Start | Form::End => Span::exactly(0),
        };
        Piece { form, length }
    }

    /// The parser bounds the depth of `expr`.
    fn of(expr: &Expr, groups: &mut usize) -> Piece {
        let mut each = |exprs: &[Expr]| exprs.iter().map(|expr| Piece::of(expr, groups)).collect();
        Piece::new(match expr {
            Expr::Any { .. } => Form::Letter(class(&[(' ', '~')])),
            Expr::Literal { val, .. } => {
                Form::Sequence(val.chars().map(|c| Piece::new(Form::Letter(class(&[(c, c)])))).collect())
            }
            Expr::Delegate { inner, .. } => Form::Letter(parse_class(inner).unwrap_or_else(|| class(&[(' ', '~')]))),
            Expr::Concat(exprs) => Form::Sequence(each(exprs)),
            Expr::Alt(exprs) => Form::Either(each(exprs)),
            Expr::Repeat { child, lo, hi, .. } => {
                Form::Repeat(Box::new(Piece::of(child, groups)), Span { min: *lo, max: *hi })
            }
            Expr::Group(inner) => {
                *groups += 1;
                Form::Group(*groups, Box::new(Piece::of(inner, groups)))
            }
            Expr::AtomicGroup(inner) | Expr::LookAround(inner, LookAround::LookBehind) => {
                return Piece::of(inner, groups);
            }
            Expr::LookAround(inner, LookAround::LookAhead) => Form::Ahead(Box::new(Piece::of(inner, groups))),
            Expr::Backref { group, .. } => Form::Backreference(*group),
            Expr::Assertion(Assertion::StartText | Assertion::StartLine { .. }) => Form::Start,
            Expr::Assertion(Assertion::EndText | Assertion::EndLine { .. }) => Form::End,
            _ => Form::Sequence(Vec::new()),
        })
    }

    /// The length that the look-aheads within need.
    pub fn reach(&self) -> usize {
        match &self.form {
            Form::Ahead(piece) => piece.length.min,
            Form::Sequence(pieces) => pieces.iter().map(Piece::reach).max().unwrap_or(0),
            Form::Group(_, piece) => piece.reach(),
            _ => 0,
        }
    }
}
