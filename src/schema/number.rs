//! Numbers within bounds, and at their edges.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::random::Random;

/// A minimum or a maximum.
#[derive(Clone, Copy)]
pub struct Bound {
    pub value: f64,
    /// The value when it is an integer, which `f64` may round.
    exact: Option<i128>,
    pub exclusive: bool,
}

impl Bound {
    pub fn new(value: &Value, exclusive: bool) -> Option<Bound> {
        let number = value.as_number()?;
        Some(Bound { value: number.as_f64()?, exact: number.as_i128(), exclusive })
    }

    /// The same limit, seen from the other side.
    pub fn flip(self) -> Bound {
        Bound { exclusive: !self.exclusive, ..self }
    }

    fn negative(self) -> Bound {
        Bound { value: -self.value, exact: self.exact.map(|n| -n), ..self }
    }

    /// The tighter of two minimums.
    pub fn higher(self, other: Bound) -> Bound {
        match self.value.total_cmp(&other.value) {
            Ordering::Greater => self,
            Ordering::Equal if self.exclusive => self,
            _ => other,
        }
    }

    /// The tighter of two maximums.
    pub fn lower(self, other: Bound) -> Bound {
        self.negative().higher(other.negative()).negative()
    }

    /// The least float that this minimum allows.
    fn least(self) -> f64 {
        if self.exclusive { self.value.next_up() } else { self.value }
    }
}

/// The multiples of `units / 10^scale`. Decimal arithmetic keeps `0.1` times 3 at `0.3`.
#[derive(Clone, Copy)]
struct Grid {
    units: i128,
    scale: u32,
}

impl Grid {
    const INTEGERS: Grid = Grid { units: 1, scale: 0 };

    fn of(step: f64) -> Option<Grid> {
        let text = step.to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let units = format!("{whole}{fraction}").parse().ok().filter(|units| *units > 0)?;
        Some(Grid { units, scale: u32::try_from(fraction.len()).ok()? })
    }

    /// The points that both grids have.
    fn common(self, other: Grid) -> Option<Grid> {
        let scale = self.scale.max(other.scale);
        let scaled = |grid: Grid| grid.units.checked_mul(10i128.checked_pow(scale - grid.scale)?);
        let (a, b) = (scaled(self)?, scaled(other)?);
        let (mut divisor, mut rest) = (a, b);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let mut grid = Grid { units: (a / divisor).checked_mul(b)?, scale };
        while grid.scale > 0 && grid.units % 10 == 0 {
            grid = Grid { units: grid.units / 10, scale: grid.scale - 1 };
        }
        Some(grid)
    }

    fn at(self, index: i128) -> Option<Value> {
        let units = index.checked_mul(self.units)?;
        match Number::from_i128(units) {
            Some(integer) if self.scale == 0 => Some(integer.into()),
            _ => float(format!("{units}e-{}", self.scale).parse().ok()?),
        }
    }

    /// The index of the first point that `minimum` allows.
    fn first(self, minimum: Bound) -> i128 {
        if let (Some(exact), 0) = (minimum.exact, self.scale) {
            return -(-exact - i128::from(minimum.exclusive)).div_euclid(self.units);
        }
        let step = self.units as f64 / 10f64.powf(self.scale.into());
        let near = (minimum.value / step).clamp(-1e30, 1e30).floor() as i128;
        let allowed = |index: &i128| {
            self.at(*index).and_then(|point| point.as_f64()).is_some_and(|point| point >= minimum.least())
        };
        (near - 1..near + 3).find(allowed).unwrap_or(near)
    }
}

/// Whole values are written without a fraction, as typed parsers want them.
fn float(value: f64) -> Option<Value> {
    if value.fract() == 0.0 && value.abs() < 9e15 {
        return Some((value as i64).into());
    }
    Number::from_f64(value).map(Value::Number)
}

/// The numbers that a shape allows.
pub struct Numbers {
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiples: Vec<f64>,
    pub integers: bool,
    pub fractions: bool,
}

/// Values around one bound.
pub struct Edge {
    pub past: Option<Value>,
    pub at: Option<Value>,
    pub inside: Option<Value>,
}

impl Numbers {
    fn grid(&self) -> Option<Grid> {
        let mut grids = (self.multiples.iter().filter_map(|step| Grid::of(*step)))
            .chain((!self.fractions).then_some(Grid::INTEGERS));
        let first = grids.next()?;
        Some(grids.fold(first, |grid, other| grid.common(other).unwrap_or(grid)))
    }

    /// The first and last index on `grid`. An open end stops within 64 bits, if the other allows.
    fn indexes(&self, grid: Grid) -> (i128, i128) {
        let low = self.minimum.map(|bound| grid.first(bound));
        let high = self.maximum.map(|bound| -grid.first(bound.negative()));
        let far = i128::from(i64::MAX) / grid.units;
        (low.unwrap_or((-far).min(high.unwrap_or(0))), high.unwrap_or(far.max(low.unwrap_or(0))))
    }

    fn floats(&self) -> (f64, f64) {
        (self.minimum.map_or(f64::MIN, Bound::least), self.maximum.map_or(f64::MAX, |bound| -bound.negative().least()))
    }

    fn within(&self, value: Option<Value>) -> Option<Value> {
        let (low, high) = self.floats();
        value.filter(|value| value.as_f64().is_some_and(|n| (low..=high).contains(&n)))
    }

    /// The allowed number nearest to 1, or the one `offset` steps on.
    pub fn plain(&self, offset: usize) -> Option<Value> {
        let grid = self.grid();
        if let Some(grid) = grid.or(self.integers.then_some(Grid::INTEGERS)) {
            let (low, high) = self.indexes(grid);
            if low <= high {
                let one = grid.first(Bound { value: 1.0, exact: Some(1), exclusive: false });
                let index = low + (one.clamp(low, high) - low + offset as i128) % (high - low + 1);
                return grid.at(index).and_then(|n| self.beyond_integers(n));
            }
        }
        let (low, high) = self.floats();
        let choices = [0.5 + offset as f64, low + 0.5, high - 0.5, low / 2.0 + high / 2.0, low];
        if grid.is_none() || low.abs().max(high.abs()) > 1e18 {
            choices.into_iter().find_map(|n| self.within(float(n)))
        } else {
            None
        }
    }

    /// Indexes stop near 1e30. Beyond that every float is whole, so the bound itself will do.
    fn beyond_integers(&self, number: Value) -> Option<Value> {
        let (low, high) = self.floats();
        if number.is_f64() { float(number.as_f64()?.max(low).min(high)) } else { Some(number) }
    }

    /// Mostly small; sometimes an edge, or anywhere between two bounds.
    pub fn random(&self, random: &mut Random, size: usize) -> Option<Value> {
        let whole = self.integers && random.one_in(2);
        let Some(grid) = self.grid().or(whole.then_some(Grid::INTEGERS)) else {
            return self.random_fraction(random).or_else(|| self.plain(0));
        };
        let (low, high) = self.indexes(grid);
        if low > high {
            let fraction = self.random_fraction(random);
            return if self.grid().is_none() { fraction } else { None };
        }
        let centre = 0.clamp(low, high);
        let reach = match random.below(16) {
            0 if self.minimum.is_some() => return self.beyond_integers(grid.at(low)?),
            1 if self.maximum.is_some() => return self.beyond_integers(grid.at(high)?),
            2 if self.minimum.is_some() && self.maximum.is_some() => high - low,
            3 => 100_000,
            4..8 => 100 + size as i128,
            _ => 10 + size as i128,
        };
        let from = if random.one_in(4) { centre - reach } else { centre };
        self.beyond_integers(grid.at(random.between(from.max(low), (centre + reach).min(high)))?)
    }

    fn random_fraction(&self, random: &mut Random) -> Option<Value> {
        let (low, high) = self.floats();
        let centre = 0f64.max(low).min(high);
        let reach = if random.one_in(4) { 1000.0 } else { 10.0 };
        let (from, to) = (low.max(centre - reach), high.min(centre + reach));
        let drawn = from + (to - from) * random.fraction();
        [(drawn * 100.0).round() / 100.0, drawn].into_iter().find_map(|n| self.within(float(n)))
    }

    pub fn lower_edge(&self) -> Option<Edge> {
        Some(self.edge(self.minimum?, 1))
    }

    pub fn upper_edge(&self) -> Option<Edge> {
        Some(self.edge(self.maximum?.negative(), -1))
    }

    /// A maximum comes mirrored, with `sign` -1.
    fn edge(&self, minimum: Bound, sign: i8) -> Edge {
        if let Some(grid) = self.grid()
            && minimum.value.abs() < 1e20
        {
            let at = |offset| grid.at((grid.first(minimum) + offset) * i128::from(sign));
            return Edge { past: at(-1), at: at(0), inside: at(1) };
        }
        let at = |offset: f64| {
            let moved = minimum.value + offset * (minimum.value.abs() * 1e-9).max(0.001);
            float(moved * f64::from(sign))
        };
        let first = if minimum.exclusive { 1.0 } else { 0.0 };
        Edge { past: at(first - 1.0), at: at(first), inside: at(first + 1.0) }
    }

    /// A number within the bounds that misses `multipleOf`.
    pub fn off_grid(&self) -> Option<Value> {
        let step = *self.multiples.first()?;
        let from = self.plain(0)?.as_f64()?;
        let shift = if step > 1.0 { 1.0 } else { step / 2.0 };
        [from + shift, from - shift].into_iter().find_map(|n| self.within(float(n)))
    }

    /// A fraction, within the bounds if there is room.
    pub fn fraction(&self) -> Option<Value> {
        let from = self.plain(0)?.as_f64()?;
        self.within(float(from + 0.5)).or_else(|| float(from - 0.5))
    }
}
