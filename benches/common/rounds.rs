//! The rates of clients that take turns, since a machine's speed drifts. A client is known by its place in a round.

pub struct Rounds<const CLIENTS: usize>(Vec<[Option<f64>; CLIENTS]>);

impl<const CLIENTS: usize> Rounds<CLIENTS> {
    pub fn run(count: usize, round: impl FnMut() -> [Option<f64>; CLIENTS]) -> Self {
        Self(std::iter::repeat_with(round).take(count).collect())
    }

    /// `None` unless the client was measured in every round.
    pub fn median(&self, place: usize) -> Option<f64> {
        spread(self.0.iter().map(|round| round[place])).map(|[_, median, _]| median)
    }

    /// The median of the rounds' ratios, and their range.
    pub fn ratio(&self, of: usize, to: usize) -> Option<String> {
        let [least, median, most] = spread(self.0.iter().map(|round| Some(round[of]? / round[to]?)))?;
        Some(format!("{median:.2} ({least:.2} to {most:.2})"))
    }
}

/// The least, the median and the greatest.
fn spread(values: impl Iterator<Item = Option<f64>>) -> Option<[f64; 3]> {
    let mut values: Vec<f64> = values.collect::<Option<_>>()?;
    values.sort_by(f64::total_cmp);
    Some([0, values.len() / 2, values.len() - 1].map(|place| values[place]))
}
