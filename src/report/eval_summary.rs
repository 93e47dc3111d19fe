//! What the evals' results add up to.

use std::collections::BTreeMap;

use super::{AgentSummary, EvalFormat, EvalTest, Evals, Misuse, TestStatus, Utterance};

/// One model's mistakes may be its own.
const MODELS_FOR_MISUSE: usize = 2;

impl Evals {
    pub fn of(tests: Vec<EvalTest>) -> Self {
        let mut names = Vec::new();
        for test in &tests {
            names.extend((!names.contains(&&test.agent)).then_some(&test.agent));
        }
        let of_agent = |name: &Option<String>| tests.iter().filter(|test| test.agent == *name).collect::<Vec<_>>();
        let agents = names.into_iter().map(|name| summarise(name.clone(), &of_agent(name))).collect();
        Self { agents, misused_tools: misuses(&tests), tests, ..Self::default() }
    }

    pub fn count(&self, status: TestStatus) -> usize {
        self.tests.iter().filter(|test| test.status == status).count()
    }

    pub fn pass_rate(&self) -> Option<f64> {
        pass_rate(&self.tests.iter().collect::<Vec<_>>())
    }

    /// Tests of this status, but for those that their files' `success_rate` allows.
    pub fn unexcused(&self, status: TestStatus) -> usize {
        let has_rate =
            |test: &EvalTest| test.format == EvalFormat::AgentBenchmark && test.status != TestStatus::Skipped;
        let rated: Vec<_> = self.tests.iter().filter(|test| has_rate(test)).collect();
        let passed = rated.iter().filter(|test| test.status == TestStatus::Passed).count();
        let is_met = self.success_rate.is_some_and(|rate| passed as f64 >= rate * rated.len() as f64 - 1e-9);
        self.tests.iter().filter(|test| test.status == status && !(is_met && has_rate(test))).count()
    }
}

fn is_judged(test: &EvalTest) -> bool {
    matches!(test.status, TestStatus::Passed | TestStatus::Failed)
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

fn pass_rate(tests: &[&EvalTest]) -> Option<f64> {
    mean(tests.iter().filter(|test| is_judged(test)).map(|test| f64::from(test.status == TestStatus::Passed)))
}

fn summarise(agent: Option<String>, tests: &[&EvalTest]) -> AgentSummary {
    let (mut trials, mut by_test) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    let mut repeats = BTreeMap::<_, usize>::new();
    for test in tests {
        // Two tests of one file may share a name.
        let name = (&test.file, &test.session, &test.name);
        let repeat = repeats.entry((name, test.trial)).and_modify(|repeat| *repeat += 1).or_default();
        trials.entry(test.trial).or_default().push(*test);
        by_test.entry((name, *repeat)).or_default().push(*test);
    }
    let trial_rates: Vec<f64> = trials.values().filter_map(|tests| pass_rate(tests)).collect();
    let test_rates: Vec<f64> = by_test.values().filter_map(|trials| pass_rate(trials)).collect();
    let pass_at_1 = mean(trial_rates.iter().copied());
    let count = |status| tests.iter().filter(|test| test.status == status).count();
    let total = |of: fn(&EvalTest) -> u64| tests.iter().fold(0, |sum: u64, test| sum.saturating_add(of(test)));
    AgentSummary {
        agent,
        passed: count(TestStatus::Passed),
        failed: count(TestStatus::Failed),
        errored: count(TestStatus::Errored),
        skipped: count(TestStatus::Skipped),
        k: trials.len() as u32,
        pass_at_1,
        pass_at_1_deviation: pass_at_1
            .and_then(|centre| mean(trial_rates.iter().map(|rate| (rate - centre).powi(2))))
            .map(f64::sqrt),
        pass_at_k: mean(test_rates.iter().map(|rate| f64::from(*rate > 0.0))),
        pass_all_k: mean(test_rates.iter().map(|rate| f64::from(*rate == 1.0))),
        duration_ms: total(|test| test.duration_ms),
        turns: tests.iter().map(|test| test.turns).sum(),
        tool_calls: tests.iter().map(|test| test.tool_calls).sum(),
        input_tokens: total(|test| test.input_tokens),
        output_tokens: total(|test| test.output_tokens),
    }
}

/// A model misuses a tool if at least half of its calls break the schema.
fn misuses(tests: &[EvalTest]) -> Vec<Misuse> {
    let mut calls = BTreeMap::<&str, BTreeMap<&str, Vec<Option<&str>>>>::new();
    for (model, test) in tests.iter().filter_map(|test| Some((test.model.as_deref()?, test))) {
        for utterance in &test.transcript {
            if let Utterance::Call { tool, violation, .. } = utterance {
                calls.entry(tool).or_default().entry(model).or_default().push(violation.as_deref());
            }
        }
    }
    let mut models: Vec<_> = calls.values().flat_map(BTreeMap::keys).collect();
    models.sort();
    models.dedup();
    let misuse = |(tool, by_model): (&&str, &BTreeMap<&str, Vec<Option<&str>>>)| {
        let is_misused = |calls: &Vec<Option<&str>>| calls.iter().flatten().count() * 2 >= calls.len();
        if by_model.len() < MODELS_FOR_MISUSE.min(models.len()) || !by_model.values().all(is_misused) {
            return None;
        }
        let mistakes: Vec<&str> = by_model.values().flatten().flatten().copied().collect();
        let mistake = mistakes.iter().max_by_key(|mistake| mistakes.iter().filter(|other| other == mistake).count())?;
        let models = by_model.keys().map(|model| model.to_string()).collect();
        Some(Misuse { tool: tool.to_string(), models, mistake: mistake.to_string() })
    };
    calls.iter().filter_map(misuse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use TestStatus::{Errored, Failed, Passed};

    fn trial(name: &str, trial: u32, status: TestStatus) -> EvalTest {
        EvalTest { name: name.to_owned(), trial, status, ..EvalTest::default() }
    }

    #[test]
    fn trials_give_plain_counts_and_errors_count_for_nothing() {
        let outcomes = [("a", [Passed, Passed]), ("b", [Passed, Failed]), ("c", [Failed, Failed]), ("d", [Errored; 2])];
        let tests = outcomes.iter().flat_map(|(name, ends)| [trial(name, 1, ends[0]), trial(name, 2, ends[1])]);
        let evals = Evals::of(tests.collect());
        let AgentSummary { k, pass_at_1, pass_at_1_deviation, pass_at_k, pass_all_k, .. } = evals.agents[0];
        let sixths = [pass_at_1, pass_at_1_deviation, pass_at_k, pass_all_k].map(|rate| (rate.unwrap() * 6.0).round());
        assert_eq!((k, sixths, evals.pass_rate()), (2, [3.0, 1.0, 4.0, 2.0], Some(0.5)));
    }

    #[test]
    fn a_tool_is_misused_only_if_every_model_gets_it_wrong() {
        let call = |model: &str, tool: &str, violation: Option<&str>| EvalTest {
            model: Some(model.to_owned()),
            transcript: vec![Utterance::Call {
                tool: tool.to_owned(),
                arguments: serde_json::Value::Null,
                reply: String::new(),
                is_error: false,
                violation: violation.map(str::to_owned),
                duration_ms: 0,
            }],
            ..EvalTest::default()
        };
        let wrong = Some("no date");
        let tests =
            [("m", "all", wrong), ("n", "all", wrong), ("m", "one", wrong), ("n", "one", None), ("m", "lone", wrong)];
        let misused = misuses(&tests.map(|(model, tool, violation)| call(model, tool, violation)));
        assert_eq!(
            misused.iter().map(|misuse| (&*misuse.tool, &*misuse.mistake)).collect::<Vec<_>>(),
            [("all", "no date")]
        );
    }
}
